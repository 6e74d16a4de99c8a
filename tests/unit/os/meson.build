foreach name : ['blocking-pool', 'procfs']
  test(name,
    executable('test-' + name, 'test-' + name + '.c', dependencies: os_dep),
    suite: 'os',
    protocol: 'tap',
    timeout: 120)
endforeach
