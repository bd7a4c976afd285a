sources += files(
  'arena.c',
  'buf.c',
  'error.c',
  'in_order.c',
  'intern.c',
  'map.c',
  'mem.c',
  'number.c',
  'observer.c',
  'real.c',
  'regex.c',
  'scan.c',
  'sort.c',
  'str.c',
  'threads.c',
  'utf8.c',
)
libraries += [
  dependency('threads'),
  dependency('libpcre2-8'),
  dependency('libxxhash').partial_dependency(compile_args: true, includes: true),
  cc.find_library('m', required: false),
]
