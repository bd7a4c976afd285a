sources += files(
  'change.c',
  'estimate.c',
  'quantile.c',
  'series.c',
  'student.c',
)
