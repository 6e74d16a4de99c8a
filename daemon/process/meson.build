process_dep = declare_dependency(
  link_with: static_library('process',
    'cgroup-paths.c',
    'identity.c',
    'mapping-table.c',
    'maps-reader.c',
    'proc-reader.c',
    'process-table.c',
    'process.c',
    dependencies: [impatient_dep, symbolize_dep]),
  dependencies: [impatient_dep, symbolize_dep])
