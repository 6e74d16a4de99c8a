rules_dependencies = [arch_dep, dependency('zlib')]

rules_dep = declare_dependency(
  link_with: static_library('rules',
    'cfi-row.c',
    'debug-frame.c',
    'python-rules.c',
    'rule-reader.c',
    dependencies: rules_dependencies),
  dependencies: rules_dependencies)
