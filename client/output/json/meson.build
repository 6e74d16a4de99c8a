client_sources += files(
  'callers-json.c',
  'diff-json.c',
  'document.c',
  'functions-json.c',
  'processes-json.c',
  'regions-json.c',
  'source-json.c',
  'timeline-json.c',
  'tree-json.c',
  'waits-json.c',
)
