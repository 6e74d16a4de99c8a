sample_dependencies = [log_dep, dependency('libbpf', version: '>= 1.1')]

sample_dep = declare_dependency(
  link_with: static_library('sample',
    capture_skeleton,
    'capture-program.c',
    'cpu-events.c',
    'decoder.c',
    'kernel-support.c',
    'ring-merge.c',
    'ring.c',
    'sampler.c',
    dependencies: sample_dependencies),
  dependencies: sample_dependencies)
