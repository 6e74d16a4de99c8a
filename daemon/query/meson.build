query_dependencies = [history_dep]

query_dep = declare_dependency(
  link_with: static_library('query',
    'cursor.c',
    'draft.c',
    'history-query.c',
    'merged-totals.c',
    'part-finder.c',
    'peer.c',
    'plan.c',
    'process-limit.c',
    'reply-encoder.c',
    'reply-filter.c',
    dependencies: query_dependencies),
  dependencies: query_dependencies)
