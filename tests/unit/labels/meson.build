test('labels', executable('test-labels', 'test-labels.c', dependencies: labels_dep),
  suite: 'labels',
  protocol: 'tap')
