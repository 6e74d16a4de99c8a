subdir('worker')

symbolize_dependencies = [worker_dep, unwind_dep, log_dep, impatient_dep,
  dependency('libbpf')]

symbolize_dep = declare_dependency(
  link_with: static_library('symbolize',
    'background.c',
    'binary.c',
    'bpf-programs.c',
    'fetcher.c',
    'file-table.c',
    'files/content.c',
    'files/debug-search.c',
    'files/holding.c',
    'files/mapped-file.c',
    'files/mapping-probe.c',
    'files/pin.c',
    'generated-code.c',
    'jit/map-file.c',
    'jit/perf-map.c',
    'kernel-code.c',
    'kernel-symbols.c',
    'launch.c',
    'naming-pool.c',
    'site-table.c',
    'symbolizer.c',
    'timer.c',
    'worker-process.c',
    'worker-reply.c',
    dependencies: symbolize_dependencies),
  dependencies: symbolize_dependencies)
