libraries = []
foreach name : ['alpha', 'omega']
  libraries += shared_module(name, 'library.c',
    c_args: ['-g', '-DFUNCTION=' + name],
    link_args: '-Wl,--build-id',
    override_options: ['b_sanitize=none'])
endforeach

foreach name : ['background', 'debug-search', 'part-copies', 'perf-map', 'sharing', 'symbolizer']
  test(name,
    executable('test-' + name, 'test-' + name + '.c', dependencies: symbolize_dep),
    depends: libraries,
    suite: 'symbolize',
    protocol: 'tap',
    timeout: 120)
endforeach
