custom_target(kwargs: worker_beside_tests)

foreach name : ['pending-queue', 'raw-sample', 'wait-table']
  test(name,
    executable('test-' + name, 'test-' + name + '.c', dependencies: pipeline_dep),
    suite: 'pipeline',
    protocol: 'tap',
    timeout: 120)
endforeach

# Built with fixed flags, so that the code is where the recording says that it is.
recorded_program = custom_target('recorded-program',
  input: ['replay/program.s', 'replay/program.ld'],
  output: 'program',
  command: [cc.cmd_array(), '-nostdlib', '-static', '-no-pie', '-Wl,--build-id,--eh-frame-hdr',
            '-Wl,-z,max-page-size=4096', '-T', '@INPUT1@', '@INPUT0@', '-o', '@OUTPUT@'],
  build_by_default: true)

recording_source = files('replay/recording.c')
record_replay = executable('record-replay', 'replay/record.c', '../capture/records.c',
  recording_source, dependencies: capture_dep)
run_target('update-recording',
  command: ['unshare', '--pid', '--fork', '--mount-proc', record_replay, recorded_program,
            meson.current_source_dir() / 'replay/program.rings'])

# The linker takes the fake sampler, and so leaves the real one in its library.
foreach name : ['new-runtime', 'pipeline', 'replay']
  test(name,
    executable('test-' + name, 'test-' + name + '.c', 'replay/answer.c', 'replay/fake-clock.c',
      'replay/fake-sampler.c', 'replay/fixture.c', recording_source, daemon_layers,
      link_args: '-Wl,--wrap=procfs_list_processes',
      dependencies: [pipeline_dep, query_dep]),
    env: {'G_TEST_SRCDIR': meson.current_source_dir(),
          'G_TEST_BUILDDIR': meson.current_build_dir()},
    depends: recorded_program,
    suite: 'pipeline',
    protocol: 'tap',
    timeout: 120)
endforeach
