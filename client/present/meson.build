client_sources += files(
  'diff-description.c',
  'escape.c',
  'format.c',
  'json-writer.c',
  'view-description.c',
)
