client_sources += files(
  'fuse-mounts.c',
  'guarded-file.c',
  'readers.c',
  'script-root.c',
)
