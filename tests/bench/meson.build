executable('synthetic-history', 'synthetic-history.c', dependencies: [store_dep, libm])
executable('synthetic-profile', 'synthetic-profile.c', dependencies: common_dep)
executable('replay', 'replay.c', dependencies: record_dep)
