thinning_dependencies = [os_dep, libm]

thinning_dep = declare_dependency(
  link_with: static_library('thinning',
    'cpu-samples.c',
    'draw.c',
    'events.c',
    'level.c',
    'lives.c',
    'pools.c',
    'regions.c',
    'thinning.c',
    'totals.c',
    'waits.c',
    dependencies: thinning_dependencies),
  dependencies: thinning_dependencies)
