sources += files(
  'call_tree.c',
  'health.c',
  'hot_path.c',
  'names.c',
  'ranking.c',
  'select.c',
  'view.c',
  'view_frames.c',
)
