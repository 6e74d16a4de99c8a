common_dependencies = [glib, proto_dep, zstd]

common_dep = declare_dependency(
  link_with: static_library('common',
    'clock.c',
    'container-cgroup.c',
    'container-id.c',
    'duration.c',
    'error.c',
    'selection-miss.c',
    'selection.c',
    'spawn.c',
    'stream/batch.c',
    'stream/chunk-reader.c',
    'stream/chunk-table.c',
    'stream/chunk-writer.c',
    'stream/dictionary.c',
    'stream/framing.c',
    'stream/id-map.c',
    'stream/intern-table.c',
    'stream/stream-file.c',
    dependencies: common_dependencies),
  dependencies: common_dependencies)
