elf_dep = declare_dependency(dependencies: [common_dep, libelf, libdw])
