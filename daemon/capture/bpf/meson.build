clang = find_program('clang')
bpftool = find_program('bpftool', '/usr/sbin/bpftool')
multiarch = run_command(cc.cmd_array(), '-print-multiarch', check: true).stdout().strip()

skeletons = []
foreach name : ['capture', 'sweep', 'waits']
  object = custom_target(name + '.bpf.o',
    input: name + '.bpf.c',
    output: name + '.bpf.o',
    depfile: name + '.bpf.d',
    command: [clang, '-target', 'bpf', '-mcpu=v3', '-O2', '-g', '-Wall',
              get_option('werror') ? ['-Werror'] : [],
              '-I', meson.project_source_root(),
              '-I', meson.project_source_root() / 'common/arch' / arch,
              '-idirafter', '/usr/include' / multiarch,
              '-fdebug-prefix-map=@0@=.'.format(meson.project_source_root()),
              '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])

  # Linking drops the DWARF, which only the BTF was made from.
  linked = custom_target(name + '.o',
    input: object,
    output: name + '.o',
    command: [bpftool, 'gen', 'object', '@OUTPUT@', '@INPUT@'])

  skeletons += custom_target(name + '.skel.h',
    input: linked,
    output: name + '.skel.h',
    capture: true,
    command: [bpftool, 'gen', 'skeleton', '@INPUT@', 'name', name + '_skeleton'])
endforeach
