sources += files(
  'args.c',
  'capture.c',
  'profile.c',
  'trace.c',
  'trace_build.c',
  'trace_close.c',
  'trace_flows.c',
  'tree.c',
)
