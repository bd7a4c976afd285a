sources += files(
  'diff_checks.c',
  'gate.c',
)
