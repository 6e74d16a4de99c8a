subdir('bpf')

capture_dependencies = [os_dep, libbpf]

capture_dep = declare_dependency(
  link_with: static_library('capture',
    skeletons,
    'capture-program.c',
    'cpu-events.c',
    'cpu-table.c',
    'decoder.c',
    'drain-scheduler.c',
    'kernel-support.c',
    'proc-steal.c',
    'ring-merge.c',
    'ring.c',
    'sampler.c',
    'wait-program.c',
    'wait-ring.c',
    dependencies: capture_dependencies),
  dependencies: capture_dependencies)
