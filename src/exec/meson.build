sources += files(
  'interrupt.c',
  'launch.c',
  'machine.c',
  'process.c',
  'words.c',
)
