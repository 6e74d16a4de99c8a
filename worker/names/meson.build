names_dependencies = [
  arch_dep,
  dependency('liblzma'),
  cc.find_library('iberty', static: true, has_headers: 'libiberty/demangle.h'),
]

names_dep = declare_dependency(
  link_with: static_library('names',
    'debug-data.c',
    'die.c',
    'dwarf-frames.c',
    'dwarf-name.c',
    'dwarf-signature.c',
    'dwarf-unit.c',
    'go-frames.c',
    'ifunc-table.c',
    'language-name.c',
    'line-header.c',
    'line-table.c',
    'name-reader.c',
    'plt-table.c',
    'range-index.c',
    'split-dwarf.c',
    'symbol-language.c',
    'symbol-name.c',
    'symbol-table.c',
    'unit-table.c',
    dependencies: names_dependencies),
  dependencies: names_dependencies)
