stream_fixture = static_library('stream-fixture', 'stream-fixture.c', dependencies: common_dep)

foreach name : ['byte-cursor', 'chunk', 'chunk-compact', 'chunk-hostile',
                'container-cgroup', 'selection', 'stream-file']
  test(name,
    executable('test-' + name, 'test-' + name + '.c',
      link_with: stream_fixture,
      link_args: name == 'chunk-hostile' ? '-Wl,--wrap=dictionary_bytes' : [],
      dependencies: common_dep),
    env: {'G_TEST_SRCDIR': meson.current_source_dir()},
    suite: 'common',
    protocol: 'tap')
endforeach
