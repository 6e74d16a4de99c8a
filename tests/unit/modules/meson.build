custom_target(kwargs: worker_beside_tests)

libraries = []
foreach name : ['alpha', 'omega']
  libraries += shared_module(name, 'library.c',
    c_args: ['-g', '-DFUNCTION=' + name],
    link_args: '-Wl,--build-id',
    override_options: ['b_sanitize=none'])
endforeach

foreach name : ['debug-search', 'file-trust', 'kernel-symbols', 'part-copies', 'sharing', 'symbolizer']
  test(name,
    executable('test-' + name, 'test-' + name + '.c',
      dependencies: [runtimes_dep, name == 'part-copies' ? [rules_dep, names_dep] : []]),
    depends: libraries,
    suite: 'modules',
    protocol: 'tap',
    timeout: 120)
endforeach
