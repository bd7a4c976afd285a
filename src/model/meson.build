sources += files(
  'args.c',
  'capture.c',
  'profile.c',
  'runs.c',
  'tags.c',
  'trace.c',
  'trace_build.c',
  'trace_close.c',
  'trace_flows.c',
  'trace_stacks.c',
  'tree.c',
  'units.c',
)
