sources += custom_target(
  input: ['flame.css', 'flame.js'],
  output: 'assets.c',
  command: [find_program('python3'), files('../tools/embed.py'), '@OUTPUT@', '@INPUT@'],
)
