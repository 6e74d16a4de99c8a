client_sources += files(
  'debug-info-reasons.c',
  'diff-description.c',
  'escape.c',
  'format.c',
  'json-writer.c',
  'pattern-warning.c',
  'thinning-description.c',
  'view-description.c',
)
