test('reply-filter',
  executable('test-reply-filter', 'test-reply-filter.c',
    link_with: stream_fixture,
    dependencies: query_dep),
  suite: 'query', protocol: 'tap')
