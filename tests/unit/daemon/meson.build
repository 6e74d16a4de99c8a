foreach name : ['decoder', 'ring-merge', 'kernel-support', 'tick-weight']
  test(name,
    executable('test-' + name, 'test-' + name + '.c', 'records.c', dependencies: sample_dep),
    suite: 'daemon',
    protocol: 'tap',
    timeout: 120)
endforeach

foreach name : ['impatient', 'mapping-table', 'process-table']
  test(name,
    executable('test-' + name, 'test-' + name + '.c', dependencies: process_dep),
    suite: 'daemon',
    protocol: 'tap',
    timeout: 120)
endforeach

foreach name : ['pending-queue', 'raw-sample']
  test(name,
    executable('test-' + name, 'test-' + name + '.c', dependencies: record_dep),
    suite: 'daemon',
    protocol: 'tap')
endforeach
