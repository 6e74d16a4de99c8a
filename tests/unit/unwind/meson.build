no_eh_frame = ['-fno-asynchronous-unwind-tables', '-fno-unwind-tables']
subjects = {}
foreach name, flags : {
  'eh-frame': ['-DREALIGN=1', '-DEMPTY_FDE', '-fomit-frame-pointer'],
  'debug-frame': ['-DREALIGN=1', '-fomit-frame-pointer', '-g', no_eh_frame],
  'frame-pointers': ['-DREALIGN=1', '-fno-omit-frame-pointer', '-g0', no_eh_frame],
  'bare': ['-DREALIGN=0', '-fomit-frame-pointer', '-g0', no_eh_frame],
}
  subjects += {name: shared_module(name, 'subject.c',
    name_prefix: '',
    c_args: flags,
    link_args: ['-Wl,-z,lazy', '-Wl,--build-id',
                cc.get_supported_link_arguments('-Wl,--no-ld-generated-unwind-info')],
    override_options: ['b_sanitize=none', 'optimization=2'])}
endforeach
subjects += {'stripped': custom_target('stripped.so',
  input: subjects['debug-frame'],
  output: 'stripped.so',
  command: [find_program('strip'), '-o', '@OUTPUT@', '@INPUT@'],
  build_by_default: true)}

subject_files = []
foreach name, subject : subjects
  subject_files += subject
endforeach

foreach name, sources : {
  'damaged-files': [],
  'rules': [],
  'sampling': 'own-process.c',
  'stepping': 'own-process.c',
  'walk': [],
}
  test(name,
    executable('test-' + name, 'test-' + name + '.c', sources,
      dependencies: [runtimes_dep, rules_dep, dependency('threads')]),
    depends: subject_files,
    suite: 'unwind',
    protocol: 'tap',
    timeout: 120)
endforeach

# Run by tests/integration/test_stack_oracle.py.
traced = files('own-process.c', 'stopped-thread.c', 'tracer.c')
executable('compare-stacks', 'compare-stacks.c', 'libdw-stack.c', traced,
  dependencies: [runtimes_dep, rules_dep, dependency('threads')])
executable('step-stacks', 'step-stacks.c', traced,
  dependencies: [runtimes_dep, rules_dep, dependency('threads')])
