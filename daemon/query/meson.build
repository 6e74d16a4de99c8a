query_dependencies = [history_dep]

query_dep = declare_dependency(
  link_with: static_library('query',
    'cursor.c',
    'history-query.c',
    'merged-totals.c',
    'peer.c',
    'reply-encoder.c',
    'reply-filter.c',
    dependencies: query_dependencies),
  dependencies: query_dependencies)
