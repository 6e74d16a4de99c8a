process_dependencies = [os_dep]

process_dep = declare_dependency(
  link_with: static_library('process',
    'containers.c',
    'identity.c',
    'kernel-events.c',
    'mapping-table.c',
    'maps-requests.c',
    'moved-code.c',
    'proc-recovery.c',
    'process-labels.c',
    'process-table.c',
    'process.c',
    dependencies: process_dependencies),
  dependencies: process_dependencies)
