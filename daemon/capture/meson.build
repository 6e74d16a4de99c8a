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
    'waits/stack-budget.c',
    'waits/sweep-program.c',
    'waits/sweeper.c',
    'waits/thread-interval.c',
    'waits/thread-ledger.c',
    'waits/trace-program.c',
    'waits/tracer.c',
    'waits/wait-ring.c',
    'waits/wait-sum.c',
    dependencies: capture_dependencies),
  dependencies: capture_dependencies)
