sources += files(
  'quantile.c',
)
