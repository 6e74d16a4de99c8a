foreach name : ['decoder', 'ring-merge', 'kernel-support', 'tick-weight']
  test(name,
    executable('test-' + name, 'test-' + name + '.c', 'records.c', dependencies: sample_dep),
    suite: 'daemon',
    protocol: 'tap')
endforeach

foreach name : ['mapping-table', 'process-table']
  test(name,
    executable('test-' + name, 'test-' + name + '.c', dependencies: process_dep),
    suite: 'daemon',
    protocol: 'tap',
    timeout: 120)
endforeach

test('raw-sample',
  executable('test-raw-sample', 'test-raw-sample.c', dependencies: record_dep),
  suite: 'daemon',
  protocol: 'tap')
