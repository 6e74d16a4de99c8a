subdir('elf')
subdir('rules')
subdir('names')

worker_dependencies = [rules_dep, names_dep, dependency('libseccomp')]

worker_dep = declare_dependency(
  link_with: static_library('worker',
    'channel.c',
    'sandbox.c',
    'worker.c',
    dependencies: worker_dependencies),
  dependencies: worker_dependencies)
