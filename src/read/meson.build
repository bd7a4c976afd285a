sources += files(
  'damage.c',
  'folded.c',
  'json_args.c',
  'nsys.c',
  'nsys_db.c',
  'nsys_samples.c',
  'nsys_timeline.c',
  'nsys_tool.c',
  'perf_layout.c',
  'perf_line.c',
  'perf_script.c',
  'read.c',
  'stack_batch.c',
)
libraries += dependency('sqlite3')
