rules_dependencies = [elf_dep, dependency('zlib')]

rules_dep = declare_dependency(
  link_with: static_library('rules',
    'cfi-row.c',
    'debug-frame.c',
    '../arch/x86-64/go-rules.c',
    'rule-reader.c',
    '../rule-writer/rule-reply.c',
    '../arch/x86-64/no-cfi.c',
    '../arch/x86-64/bad-cfi.c',
    '../arch/x86-64/instruction.c',
    '../arch/x86-64/path.c',
    '../arch/x86-64/prologue.c',
    '../arch/x86-64/function-starts.c',
    '../arch/x86-64/function-finder.c',
    '../arch/x86-64/walk.c',
    dependencies: rules_dependencies),
  dependencies: rules_dependencies)
