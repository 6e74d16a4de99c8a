log_dep = declare_dependency(
  link_with: static_library('log', 'log.c', dependencies: [common_dep, libsystemd]),
  dependencies: [common_dep, libsystemd])

subdir('store')
subdir('unwind')
subdir('symbolize')

profd_main = files('main.c')
daemon_dep = declare_dependency(dependencies: [symbolize_dep])
