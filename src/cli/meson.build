cli_sources = files(
  'console.c',
  'convert.c',
  'flags.c',
  'flame.c',
  'fold.c',
  'job.c',
  'job_flags.c',
  'main.c',
  'show.c',
  'sql.c',
  'top.c',
)
