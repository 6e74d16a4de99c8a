marks_dep = declare_dependency(
  link_with: static_library('marks',
    'diary.c',
    'ring-reader.c',
    'roster.c',
    'senders.c',
    'suspension.c',
    dependencies: process_dep),
  dependencies: process_dep)
