client_sources += files(
  'binary.c',
  'disassembly.c',
  'excerpts.c',
  'finder.c',
  'java-index.c',
  'java-package.c',
  'module-runners.c',
)
