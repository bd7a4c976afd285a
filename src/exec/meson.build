sources += files(
  'process.c',
)
