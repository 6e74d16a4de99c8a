series_key_sources = files('series-key.c')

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
  'sender.c',
  'uploads.c') + series_key_sources

push_dependencies = [client_dep, dependency('libcurl', include_type: 'system')]
