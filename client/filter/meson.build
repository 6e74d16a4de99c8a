client_sources += files(
  'calendar-text.c',
  'calendar-time.c',
  'filters.c',
  'function-query.c',
  'function.c',
  'grouping.c',
  'nearest-word.c',
  'pattern.c',
  'signature.c',
  'time-spec.c',
  'time-zone.c',
  'view-file.c',
)
