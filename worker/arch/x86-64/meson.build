arch_sources = files(
  'bad-cfi.c',
  'function-finder.c',
  'function-starts.c',
  'go-rules.c',
  'ifunc.c',
  'instruction.c',
  'jumps.c',
  'no-cfi.c',
  'path.c',
  'plt.c',
  'prologue.c',
  'walk.c')
