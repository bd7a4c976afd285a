sources += files(
  'change.c',
  'compare.c',
  'estimate.c',
  'paired.c',
  'quantile.c',
  'rerun.c',
  'series.c',
  'steps.c',
  'student.c',
  'watch.c',
)
