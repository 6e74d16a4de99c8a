common_dependencies = [glib, proto_dep, zstd]

common_dep = declare_dependency(
  link_with: static_library('common',
    'clock.c',
    'error.c',
    dependencies: common_dependencies),
  dependencies: common_dependencies)
