memory_dep = declare_dependency(
  link_with: static_library('process-memory', 'process-memory.c', dependencies: common_dep),
  dependencies: common_dep)
