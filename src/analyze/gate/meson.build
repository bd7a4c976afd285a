sources += files(
  'diff_checks.c',
  'gate.c',
  'history_checks.c',
)
