# Small ELF files, from which the target `elf` starts.
small_file = [
  '-O2', '-nostdlib', '-Wl,--build-id,-z,noseparate-code,-z,norelro,-z,max-page-size=16',
  '-fdebug-prefix-map=@0@=/build'.format(meson.project_build_root()),
]
shared = ['-shared', '-fPIC']
without_eh_frame = '-fno-asynchronous-unwind-tables'
seed_files = []
seed_paths = []
foreach name, flags : {
  'dwarf-5': [shared, '-gdwarf-5'],
  'python': [shared, '-DPYTHON'],
  'languages': [shared, '-DLANGUAGES'],
  'ocaml': [shared, '-s', '-DOCAML'],
  'debug-frame': [shared, '-gdwarf-4', without_eh_frame],
  'compressed': [shared, '-g1', '-gz', without_eh_frame],
  'stripped': [shared, '-s', '-fcf-protection', '-DLINKS'],
  'bare': [shared, '-s', without_eh_frame],
  'retpolines': [shared, '-s', '-mindirect-branch=thunk', '-mfunction-return=thunk',
                 '-fcf-protection=none', '-fuse-ld=lld', '-Wl,-z,retpolineplt'],
  'go': ['-static', '-s', '-Wl,--entry=0'],
  'go-pie': ['-static-pie', '-s', '-Wl,--entry=0'],
}
  seed = custom_target(name + '.elf',
    input: name.startswith('go') ? 'seeds/go-table.s' : 'seeds/library.c',
    output: name + '.elf',
    command: [find_program('gcc'), small_file, flags, '@INPUT@', '-o', '@OUTPUT@'])
  seed_files += seed
  seed_paths += seed.full_path()
endforeach

foreach name : ['zstd', 'split-4', 'split-5', 'package', 'supplement']
  seed = custom_target(name + '.elf',
    input: 'seeds/library.c',
    output: name + '.elf',
    command: [files('seeds/build-with-parts'), name, '@OUTPUT@', small_file, shared, '@INPUT@'])
  seed_files += seed
  seed_paths += seed.full_path()
endforeach

seed_files_flag = '-DSEED_FILES="@0@"'.format(':'.join(seed_paths))
seed_folder_flag = '-DSEED_FOLDER="@0@"'.format(meson.current_source_dir() / 'seeds')

fuzz_support = static_library('fuzz-support',
  'support/driver.c',
  'support/rules.c',
  'support/streams.c',
  'support/target.c',
  '../unit/common/stream-fixture.c',
  '../unit/capture/records.c',
  dependencies: [os_dep, libdw.partial_dependency(compile_args: true)],
  c_args: '-Wno-missing-field-initializers')

fuzz_mutator = static_library('fuzz-mutator', 'support/mutator.c', dependencies: common_dep)
fuzz_replay = static_library('fuzz-replay', 'support/replay.c', dependencies: glib, include_directories: root)

# `wraps` are the functions that a target replaces with its own.
foreach name, target : {
  'client-text': {'needs': client_dep, 'sources': series_key_sources},
  'daemon-text': {'needs': [runtimes_dep, query_dep], 'sources': files('../../daemon/config.c'),
                  'wraps': ['g_file_get_contents']},
  'elf': {'needs': [names_dep, rules_dep, runtimes_dep], 'sources': seed_files,
          'wraps': ['elf_begin']},
  'jit-frames': {'needs': runtimes_dep, 'wraps': ['jit_workers_acquire', 'jit_client_release',
                                                  'jit_client_can_send', 'jit_client_send']},
  'jit-memory': {'needs': [jit_dep, runtimes_dep], 'sources': 'support/stopped-vm.c',
                 'wraps': ['process_memory_read', 'process_memory_try', 'process_memory_number']},
  'label': {'needs': labels_dep},
  'marks': {'needs': [marks_dep, runtimes_dep]},
  'profile': {'needs': [client_dep, json_c]},
  'python': {'needs': runtimes_dep, 'sources': files('../unit/runtimes/python-records.c')},
  'request': {'needs': server_dep, 'sources': 'support/idle-recorder.c',
              'wraps': ['peer_identify', 'peer_privileged_group']},
  'ring': {'needs': capture_dep},
  'segment': {'needs': query_dep, 'wraps': ['fsync']},
  'stream': {'needs': common_dep},
  'unwind': {'needs': runtimes_dep},
  'worker-reply': {'needs': runtimes_dep},
}
  code = static_library('fuzz-' + name, 'targets' / name + '.c', target.get('sources', []),
    c_args: ['-Wno-missing-field-initializers', seed_files_flag, seed_folder_flag],
    dependencies: target['needs'])
  link_args = get_option('fuzz') ? ['-fsanitize=fuzzer', '-no-pie'] : []
  foreach function : ['clock_boot_ns', 'clock_epoch_ns', 'clock_unix_ns'] + target.get('wraps', [])
    link_args += '-Wl,--wrap=' + function
  endforeach
  program = executable((get_option('fuzz') ? 'fuzz-' : 'replay-') + name,
    link_whole: [code, get_option('fuzz') ? fuzz_mutator : fuzz_replay],
    link_with: fuzz_support,
    link_args: link_args,
    dependencies: [target['needs'], os_dep])
  if not get_option('fuzz')
    test('replay-' + name, program, args: meson.current_source_dir() / 'found' / name, suite: 'fuzz')
  endif
endforeach
