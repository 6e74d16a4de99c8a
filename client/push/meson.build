# Only profd-push links these sources, so that profctl does not have to load libcurl.
push_sources = files(
  'api.c',
  'credentials.c',
  'cursor.c',
  'endpoint.c',
  'history-reader.c',
  'labels.c',
  'parca-pprof.c',
  'pusher.c',
  'series-key.c',
  'uploads.c',
  'workload-name.c')

push_dependencies = [client_dep, dependency('libcurl', include_type: 'system')]
