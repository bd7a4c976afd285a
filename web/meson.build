python = find_program('python3')

report_script = custom_target(
  input: 'report/main.js',
  output: 'report.js',
  depfile: 'report.js.d',
  command: [python, files('../tools/bundle.py'), '@OUTPUT@', '@DEPFILE@', '@INPUT@'],
)

# Later files override earlier ones.
report_style = custom_target(
  input: [
    'report/style/frame.css',
    'report/style/cards.css',
    'report/style/tables.css',
    'report/style/views.css',
    'report/style/phone.css',
  ],
  output: 'report.css',
  capture: true,
  command: [find_program('cat'), '@INPUT@'],
)

sources += custom_target(
  input: ['flame.css', 'flame.js', report_style, report_script],
  output: 'assets.c',
  command: [python, files('../tools/embed.py'), '@OUTPUT@', '@INPUT@'],
)
