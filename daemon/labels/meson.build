labels_dep = declare_dependency(
  link_with: static_library('labels',
    'arguments.c',
    'programs.c',
    'titles.c',
    'word-pattern.c',
    dependencies: common_dep),
  dependencies: common_dep)
