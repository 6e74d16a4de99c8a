custom_target(kwargs: worker_beside_tests)

executable('synthetic-history',
  'history/brief.c',
  'history/call-graph.c',
  'history/catalog.c',
  'history/main.c',
  'history/recording.c',
  'history/scene.c',
  'history/services.c',
  'history/tally.c',
  dependencies: [history_dep, libm])
executable('synthetic-profile', 'synthetic-profile.c', dependencies: common_dep)
executable('replay', 'replay.c', recording_source, dependencies: [pipeline_dep, history_dep])
