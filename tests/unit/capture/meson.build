foreach name : ['decoder', 'kernel-support', 'page-entries', 'ring-merge', 'stack-budget',
                'thread-ledger', 'tick-weight']
  test(name,
    executable('test-' + name, 'test-' + name + '.c', 'records.c', dependencies: capture_dep),
    suite: 'capture',
    protocol: 'tap',
    timeout: 120)
endforeach
