python = find_program('python3')

report_script = custom_target(
  input: 'report/main.js',
  output: 'report.js',
  depfile: 'report.js.d',
  command: [python, files('../tools/bundle.py'), '@OUTPUT@', '@DEPFILE@', '@INPUT@'],
)

sources += custom_target(
  input: ['flame.css', 'flame.js', 'report/report.css', report_script],
  output: 'assets.c',
  command: [python, files('../tools/embed.py'), '@OUTPUT@', '@INPUT@'],
)
