custom_target(kwargs: worker_beside_tests)

executable('synthetic-history', 'synthetic-history.c', dependencies: [query_dep, libm])
executable('synthetic-profile', 'synthetic-profile.c', dependencies: common_dep)
executable('replay', 'replay.c', recording_source, dependencies: [pipeline_dep, history_dep])
