client_sources += files(
  'export-format.c',
  'firefox-tables.c',
  'firefox.c',
  'folded.c',
  'numbering.c',
  'pprof.c',
  'profd.c',
)
