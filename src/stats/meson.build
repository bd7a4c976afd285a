sources += files(
  'change.c',
  'quantile.c',
  'series.c',
  'student.c',
)
