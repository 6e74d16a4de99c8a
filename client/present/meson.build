client_sources += files(
  'diff-description.c',
  'escape.c',
  'format.c',
  'view-description.c',
)
