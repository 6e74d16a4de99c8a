marks_dependencies = [process_dep]

marks_dep = declare_dependency(
  link_with: static_library('marks',
    'mark-buffer.c',
    'mark-clients.c',
    'ring-reader.c',
    'suspension.c',
    'thread-id-map.c',
    dependencies: marks_dependencies),
  dependencies: marks_dependencies)
