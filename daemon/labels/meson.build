labels_dependencies = [common_dep, dependency('threads')]

labels_dep = declare_dependency(
  link_with: static_library('labels',
    'arguments.c',
    'programs.c',
    'titles.c',
    'word-pattern.c',
    dependencies: labels_dependencies),
  dependencies: labels_dependencies)
