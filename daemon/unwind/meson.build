unwind_dependencies = [modules_dep]

unwind_dep = declare_dependency(
  link_with: static_library('unwind',
    'expression.c',
    'frame-state.c',
    'unwind.c',
    dependencies: unwind_dependencies),
  dependencies: unwind_dependencies)
