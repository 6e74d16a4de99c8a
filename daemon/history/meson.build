history_dependencies = [thinning_dep]

history_dep = declare_dependency(
  link_with: static_library('history',
    'archive.c',
    'backlog.c',
    'directory.c',
    'index.c',
    'part-index.c',
    'part-writer.c',
    'recovery.c',
    'retention.c',
    'rewrite-plan.c',
    'rewrite.c',
    'rewriter.c',
    'segment-reader.c',
    'segment-writer.c',
    'segment.c',
    'store.c',
    dependencies: history_dependencies),
  dependencies: history_dependencies)
