profile_fixture = static_library('profile-fixture', 'profile-fixture.c', dependencies: client_dep)

foreach name : [
  'address-map',
  'container-names',
  'diff',
  'diff-waits',
  'exports',
  'feed',
  'function-identity',
  'grouping',
  'json-writer',
  'output',
  'patterns',
  'render',
  'runtime-folding',
  'scripts',
  'thinned-views',
  'thinned-exports',
  'thinned-timeline',
  'time-spec',
  'time-window',
  'timeline',
  'timeline-waits',
  'view',
  'virtual-machines',
  'waits',
]
  test(name,
    executable('test-' + name, 'test-' + name + '.c',
      link_with: profile_fixture,
      dependencies: [client_dep, json_c]),
    suite: 'client',
    protocol: 'tap')
endforeach

test('series-key',
  executable('test-series-key', 'test-series-key.c', series_key_sources, dependencies: client_dep),
  suite: 'client',
  protocol: 'tap')

# profctl and the report's JavaScript must both give the answers in these files.
answer_files = files(
  'answers/any-case.txt',
  'answers/gaps.txt',
  'answers/groups.txt',
  'answers/languages.txt',
  'answers/made-with.txt',
  'answers/names.txt',
  'answers/scripts.txt',
  'answers/skip.txt',
  'answers/standard-libraries.txt',
  'answers/thinned.txt',
  'answers/times.txt',
  'answers/virtual-machines.txt',
  'answers/waits.txt',
)
test_answers = executable('test-answers', 'test-answers.c', 'answer-file.c',
  link_with: profile_fixture,
  dependencies: client_dep)
test('answers', test_answers, args: answer_files, suite: 'client', protocol: 'tap')
# env looks for node when the test runs, so that building never needs Node.js.
test('report-answers', find_program('env'),
  args: ['node', files('test-report-answers.js'), test_answers, answer_files],
  suite: 'client')
