log_dep = declare_dependency(
  link_with: static_library('log', 'log.c', dependencies: [common_dep, libsystemd]),
  dependencies: [common_dep, libsystemd])

impatient_dep = declare_dependency(
  link_with: static_library('impatient', 'impatient.c', dependencies: common_dep),
  dependencies: [common_dep, dependency('threads')])

subdir('store')
subdir('unwind')
subdir('symbolize')
subdir('bpf')
subdir('sample')
subdir('process')
subdir('marks')
subdir('record')
subdir('server')

profd_main = files('config.c', 'main.c', 'rights.c')
daemon_dep = server_dep
