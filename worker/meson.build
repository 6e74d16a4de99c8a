subdir('protocol')
subdir('memory')
subdir('elf')
subdir('rule-writer')
subdir('arch')
subdir('rules')
subdir('names')
subdir('jit')

out_of_memory_source = files('out-of-memory.c')
worker_main = files('main.c', 'sandbox.c') + out_of_memory_source
worker_dependencies = [worker_protocol_dep, rules_dep, names_dep, jit_dep, dependency('libseccomp')]
