subdir('protocol')
subdir('memory')
subdir('elf')
subdir('rule-writer')
subdir('arch')
subdir('rules')
subdir('names')
subdir('jit')

worker_main = files('main.c', 'sandbox.c')
worker_dependencies = [worker_protocol_dep, rules_dep, names_dep, jit_dep, dependency('libseccomp')]
