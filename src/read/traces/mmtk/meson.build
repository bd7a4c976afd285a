sources += files(
  'build.c',
  'chunks.c',
  'draft.c',
  'handler.c',
  'handler_calls.c',
  'handler_changes.c',
  'link.c',
  'log.c',
  'roles.c',
  'rules.c',
  'tokenize.c',
)
sources += custom_target(
  input: 'driver.py',
  output: 'driver.c',
  command: [find_program('python3'), files('../../../../tools/embed.py'), '@OUTPUT@', '@INPUT@'],
)
