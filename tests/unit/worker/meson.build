custom_target(kwargs: worker_beside_tests)

foreach name : ['language-name', 'range-index', 'symbol-name']
  test(name, executable('test-' + name, 'test-' + name + '.c', dependencies: names_dep))
endforeach

test('launch', executable('test-launch', 'test-launch.c', dependencies: worker_protocol_dep))

# A sanitized worker has no limit on its heap.
if get_option('b_sanitize') == 'none'
  test('out-of-memory', executable('test-out-of-memory', 'test-out-of-memory.c',
    out_of_memory_source, dependencies: worker_protocol_dep))
endif

# Run by tests/integration/test_name_*.py, on the programs that they compile.
executable('print-names', 'print-names.c', dependencies: names_dep)
