sources += files(
  'document.c',
  'document_data.c',
  'document_markdown.c',
  'document_text.c',
  'flame.c',
  'folded.c',
  'palette.c',
  'profile_summary.c',
  'profile_tables.c',
)
