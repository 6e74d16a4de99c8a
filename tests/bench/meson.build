executable('synthetic-history', 'synthetic-history.c', dependencies: [store_dep, libm])
