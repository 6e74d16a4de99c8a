elf_dependencies = [common_dep, libelf, libdw, zstd, dependency('zlib')]

elf_dep = declare_dependency(
  link_with: static_library('elf-file',
    'debug-sections.c',
    'dwarf-view.c',
    'elf-file.c',
    'embedded-images.c',
    'elf-pointers.c',
    'frame-index.c',
    'go-table.c',
    'jit-file.c',
    'part-ranges.c',
    'python-file.c',
    dependencies: elf_dependencies),
  dependencies: elf_dependencies)
