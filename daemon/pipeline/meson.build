pipeline_dependencies = [capture_dep, runtimes_dep, marks_dep]

pipeline_dep = declare_dependency(
  link_with: static_library('pipeline',
    'batch-builder.c',
    'interner.c',
    'lifecycle-events.c',
    'location-lookup.c',
    'mark-merger.c',
    'open-batch.c',
    'pending-queue.c',
    'pipeline.c',
    'raw-sample.c',
    'recorder.c',
    'sample-unwinder.c',
    'sampling-control.c',
    'segment-policy.c',
    'stack-mover.c',
    'wait-splitter.c',
    'wait-table.c',
    dependencies: pipeline_dependencies),
  dependencies: pipeline_dependencies)
