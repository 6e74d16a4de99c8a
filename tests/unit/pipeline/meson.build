foreach name : ['pending-queue', 'raw-sample']
  test(name,
    executable('test-' + name, 'test-' + name + '.c', dependencies: pipeline_dep),
    suite: 'pipeline',
    protocol: 'tap',
    timeout: 120)
endforeach
