sources += files(
  'capture.c',
  'profile.c',
  'tree.c',
)
