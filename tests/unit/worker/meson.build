foreach name : ['range-index', 'symbol-name']
  test(name, executable('test-' + name, 'test-' + name + '.c', dependencies: names_dep))
endforeach

# Run by tests/integration/test_name_*.py, on the programs that they compile.
executable('print-names', 'print-names.c', dependencies: names_dep)
