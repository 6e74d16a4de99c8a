client_sources += files(
  'firefox-tables.c',
  'firefox.c',
  'folded.c',
  'numbering.c',
  'pprof.c',
  'profd.c',
)
