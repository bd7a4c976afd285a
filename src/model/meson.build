sources += files(
  'args.c',
  'capture.c',
  'profile.c',
  'runs.c',
  'trace.c',
  'trace_build.c',
  'trace_close.c',
  'trace_flows.c',
  'trace_stacks.c',
  'tree.c',
)
