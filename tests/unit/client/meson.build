profile_fixture = static_library('profile-fixture', 'profile-fixture.c', dependencies: client_dep)

foreach name : [
  'diff',
  'exports',
  'function-identity',
  'json-writer',
  'output',
  'patterns',
  'render',
  'time-spec',
  'timeline',
  'view',
]
  test(name,
    executable('test-' + name, 'test-' + name + '.c',
      link_with: profile_fixture,
      dependencies: [client_dep, json_c]),
    suite: 'client',
    protocol: 'tap')
endforeach
