os_dependencies = [common_dep, libsystemd, dependency('threads')]

os_dep = declare_dependency(
  link_with: static_library('os',
    'blocking-pool.c',
    'cgroup-paths.c',
    'log.c',
    'mapping-probe.c',
    'procfs/mount-info.c',
    'path-fd.c',
    'procfs.c',
    'timed-call.c',
    'timer.c',
    'user-totals.c',
    dependencies: os_dependencies),
  dependencies: os_dependencies)
