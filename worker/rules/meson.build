rules_dependencies = [elf_dep, dependency('zlib')]

rules_dep = declare_dependency(
  link_with: static_library('rules',
    'cfi-row.c',
    'debug-frame.c',
    'go-rules.c',
    'rule-reader.c',
    'rule-reply.c',
    'x86-bare-code.c',
    'x86-false-cfi.c',
    'x86-instruction.c',
    'x86-path.c',
    'x86-prologue.c',
    'x86-starts.c',
    'x86-survey.c',
    'x86-walk.c',
    dependencies: rules_dependencies),
  dependencies: rules_dependencies)
