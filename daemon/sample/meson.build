sample_dependencies = [log_dep, dependency('libbpf', version: '>= 1.1')]

sample_dep = declare_dependency(
  link_with: static_library('sample',
    skeletons,
    'capture-program.c',
    'cpu-events.c',
    'decoder.c',
    'kernel-support.c',
    'proc-steal.c',
    'ring-merge.c',
    'ring.c',
    'sampler.c',
    'wait-program.c',
    'wait-ring.c',
    dependencies: sample_dependencies),
  dependencies: sample_dependencies)
