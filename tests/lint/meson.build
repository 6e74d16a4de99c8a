test('layers', find_program('python3'), args: files('test_layers.py'), suite: 'lint')
