custom_target(kwargs: worker_beside_tests)

foreach name : ['language-name', 'range-index', 'symbol-name']
  test(name, executable('test-' + name, 'test-' + name + '.c', dependencies: names_dep))
endforeach

test('launch', executable('test-launch', 'test-launch.c', dependencies: worker_protocol_dep))

# Run by tests/integration/test_name_*.py, on the programs that they compile.
executable('print-names', 'print-names.c', dependencies: names_dep)
