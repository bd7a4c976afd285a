sources += files(
  'bench.c',
  'revisions.c',
  'runner.c',
  'same_output.c',
  'subjects.c',
)
