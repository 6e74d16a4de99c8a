record_dependencies = [process_dep, sample_dep, store_dep]

record_dep = declare_dependency(
  link_with: static_library('record',
    'assembler.c',
    'biography.c',
    'interner.c',
    'raw-sample.c',
    'recorder.c',
    dependencies: record_dependencies),
  dependencies: record_dependencies)
