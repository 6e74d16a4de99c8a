subdir('protocol')
subdir('elf')
subdir('rule-writer')
subdir('arch')
subdir('rules')
subdir('names')

worker_main = files('main.c', 'sandbox.c')
worker_dependencies = [worker_protocol_dep, rules_dep, names_dep, dependency('libseccomp')]
