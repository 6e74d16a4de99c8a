clang = find_program('clang')
bpftool = find_program('bpftool', '/usr/sbin/bpftool')
multiarch = run_command(cc.cmd_array(), '-print-multiarch', check: true).stdout().strip()

capture_object = custom_target('capture.bpf.o',
  input: 'capture.bpf.c',
  output: 'capture.bpf.o',
  depfile: 'capture.bpf.d',
  command: [clang, '-target', 'bpf', '-mcpu=v3', '-O2', '-g', '-Wall',
            get_option('werror') ? ['-Werror'] : [],
            '-I', meson.project_source_root(), '-idirafter', '/usr/include' / multiarch,
            '-fdebug-prefix-map=@0@=.'.format(meson.project_source_root()),
            '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'])

# Linking drops the DWARF, which only the BTF was made from.
capture_linked = custom_target('capture.o',
  input: capture_object,
  output: 'capture.o',
  command: [bpftool, 'gen', 'object', '@OUTPUT@', '@INPUT@'])

capture_skeleton = custom_target('capture.skel.h',
  input: capture_linked,
  output: 'capture.skel.h',
  capture: true,
  command: [bpftool, 'gen', 'skeleton', '@INPUT@', 'name', 'capture_skeleton'])
