memory_dep = declare_dependency(
  link_with: static_library('process-memory', 'page-comparison.c', 'process-memory.c',
    dependencies: common_dep),
  dependencies: common_dep)
