unwind_dep = declare_dependency(
  link_with: static_library('unwind',
    'expression.c',
    'frame-state.c',
    'go-switch.c',
    'rule.c',
    'rule-table.c',
    'unwind.c',
    dependencies: [common_dep, libdw.partial_dependency(compile_args: true)]),
  dependencies: common_dep)
