server_dependencies = [pipeline_dep, query_dep]

server_dep = declare_dependency(
  link_with: static_library('server',
    'candidates.c',
    'connection.c',
    'control-requests.c',
    'descriptor-limit.c',
    'dropped-batches.c',
    'follow-request.c',
    'follow-target.c',
    'history-reply.c',
    'late-samples.c',
    'listener.c',
    'live-streams.c',
    'pattern-limits.c',
    'peer-fds.c',
    'quota.c',
    'server.c',
    'status-reply.c',
    dependencies: server_dependencies),
  dependencies: server_dependencies)
