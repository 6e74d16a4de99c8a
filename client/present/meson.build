client_sources += files(
  'format.c',
)
