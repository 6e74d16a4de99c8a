rule_writer_dep = declare_dependency(
  link_with: static_library('rule-writer', 'rule-builder.c', 'rule-reply.c', dependencies: elf_dep),
  dependencies: elf_dep)
