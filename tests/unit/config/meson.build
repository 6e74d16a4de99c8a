test('config',
  executable('test-config', 'test-config.c', meson.project_source_root() / 'daemon/config.c',
    dependencies: common_dep),
  suite: 'config')
