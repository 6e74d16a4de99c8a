record_dependencies = [marks_dep, process_dep, sample_dep, store_dep]

record_dep = declare_dependency(
  link_with: static_library('record',
    'annotator.c',
    'assembler.c',
    'biography.c',
    'interner.c',
    'open-batch.c',
    'pending-queue.c',
    'raw-sample.c',
    'recorder.c',
    'site-lookup.c',
    'wait-batch.c',
    'wait-table.c',
    dependencies: record_dependencies),
  dependencies: record_dependencies)
