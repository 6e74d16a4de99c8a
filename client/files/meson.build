client_sources += files(
  'guarded-file.c',
  'readers.c',
  'script-root.c',
)
