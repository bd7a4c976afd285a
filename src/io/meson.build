sources += files(
  'blocks.c',
  'cleanup.c',
  'csv.c',
  'decompress.c',
  'escape.c',
  'files.c',
  'folder_walk.c',
  'guarded_map.c',
  'json.c',
  'json_stream.c',
  'json_value.c',
  'memory_limit.c',
  'output_file.c',
  'pager.c',
  'proc.c',
  'proto.c',
  'signals.c',
  'sink.c',
  'small_file.c',
  'source.c',
  'spill.c',
  'stream.c',
  'temp.c',
  'transcode.c',
  'unpack.c',
)
libraries += [dependency('libzstd'), dependency('iconv')]

isal = dependency('libisal', required: get_option('isal'))
if isal.found()
  sources += files('gzip_isal.c')
  libraries += isal
else
  sources += files('gzip_zlib.c')
  libraries += dependency('zlib')
endif
