foreach name : ['jit-site', 'jit-workers', 'perf-map', 'python-code', 'python-merge']
  test(name,
    executable('test-' + name, 'test-' + name + '.c', 'python-records.c',
      c_args: '-Wno-missing-field-initializers',
      dependencies: runtimes_dep),
    suite: 'runtimes',
    protocol: 'tap',
    timeout: 120)
endforeach
