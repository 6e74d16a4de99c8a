subdir(arch)

arch_dep = declare_dependency(
  link_with: static_library('arch', arch_sources, dependencies: [rule_writer_dep, memory_dep]),
  dependencies: [rule_writer_dep, memory_dep])
