os_dependencies = [labels_dep, libsystemd, dependency('threads')]

os_dep = declare_dependency(
  link_with: static_library('os',
    'blocking-pool.c',
    'cgroup-paths.c',
    'log.c',
    'mapping-probe.c',
    'path-fd.c',
    'process-source.c',
    'procfs/command-line.c',
    'procfs/host-name.c',
    'procfs/maps.c',
    'procfs/mount-info.c',
    'procfs/neighbours.c',
    'procfs/process.c',
    'procfs/system.c',
    'timer.c',
    'user-totals.c',
    dependencies: os_dependencies),
  dependencies: os_dependencies)
