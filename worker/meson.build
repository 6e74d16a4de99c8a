subdir('elf')
subdir('rules')
subdir('names')

worker_dependencies = [rules_dep, names_dep, dependency('libseccomp')]

worker_dep = declare_dependency(
  link_with: static_library('worker',
    'main.c',
    'protocol/channel.c',
    'sandbox.c',
    dependencies: worker_dependencies),
  dependencies: worker_dependencies)
