test('thinning', executable('test-thinning', 'test-thinning.c', dependencies: thinning_dep),
  suite: 'thinning', timeout: 120)
