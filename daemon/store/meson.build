store_dep = declare_dependency(
  link_with: static_library('store',
    'cursor.c',
    'directory.c',
    'index.c',
    'recovery.c',
    'segment.c',
    'segment-reader.c',
    'segment-writer.c',
    'store.c',
    'totals.c',
    dependencies: log_dep),
  dependencies: log_dep)
