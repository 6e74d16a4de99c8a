foreach name : ['containers', 'mapping-table', 'process-labels', 'process-table']
  test(name,
    executable('test-' + name, 'test-' + name + '.c', 'fake-source.c', dependencies: process_dep),
    suite: 'process',
    protocol: 'tap',
    timeout: 120)
endforeach
