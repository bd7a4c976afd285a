sources += files(
  'call_tree.c',
  'call_tree_outline.c',
  'health.c',
  'hot_path.c',
  'names.c',
  'ranking.c',
  'select.c',
  'view.c',
  'view_frames.c',
)
