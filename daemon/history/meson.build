history_dependencies = [os_dep]

history_dep = declare_dependency(
  link_with: static_library('history',
    'archive.c',
    'backlog.c',
    'directory.c',
    'index.c',
    'recovery.c',
    'segment-reader.c',
    'segment-writer.c',
    'segment.c',
    'store.c',
    'totals.c',
    dependencies: history_dependencies),
  dependencies: history_dependencies)
