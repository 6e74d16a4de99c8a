foreach name : ['history', 'faults', 'stalls', 'levels']
  test('store-' + name,
    executable('test-' + name, 'test-@0@.c'.format(name), 'fixture.c', 'stall.c', dependencies: query_dep),
    env: {'G_TEST_SRCDIR': meson.current_source_dir()}, suite: 'history', timeout: 120)
endforeach
