sources += files(
  'change.c',
  'estimate.c',
  'paired.c',
  'quantile.c',
  'series.c',
  'steps.c',
  'student.c',
  'watch.c',
)
