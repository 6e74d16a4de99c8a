foreach name : ['perf-map']
  test(name,
    executable('test-' + name, 'test-' + name + '.c', dependencies: runtimes_dep),
    suite: 'runtimes',
    protocol: 'tap',
    timeout: 120)
endforeach
