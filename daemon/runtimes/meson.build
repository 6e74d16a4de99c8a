runtimes_dependencies = [unwind_dep]

runtimes_dep = declare_dependency(
  link_with: static_library('runtimes',
    'go/go-runtime.c',
    'perf-map/inherited-maps.c',
    'perf-map/map-file.c',
    'perf-map/map-watch.c',
    'perf-map/perf-map-runtime.c',
    'perf-map/perf-map.c',
    'python/code-store.c',
    'python/code.c',
    'python/line-table.c',
    'python/merge.c',
    'python/python-runtime.c',
    'python/trampoline.c',
    'runtimes.c',
    dependencies: runtimes_dependencies),
  dependencies: runtimes_dependencies)
