subdir('elf')
subdir('rules')
subdir('names')

worker_dep = declare_dependency(dependencies: [rules_dep, names_dep])
