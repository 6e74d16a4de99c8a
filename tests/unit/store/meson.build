foreach name : ['history', 'faults']
  test('store-' + name,
    executable('test-' + name, 'test-@0@.c'.format(name), 'fixture.c', dependencies: store_dep),
    env: {'G_TEST_SRCDIR': meson.current_source_dir()}, suite: 'store', timeout: 120)
endforeach

test('config',
  executable('test-config', 'test-config.c', meson.project_source_root() / 'daemon/config.c',
    dependencies: common_dep),
  suite: 'store')
