server_wraps = []
foreach function : ['clock_boot_ns', 'clock_epoch_ns', 'follow_request_resolve', 'peer_identify']
  server_wraps += '-Wl,--wrap=' + function
endforeach

foreach name : ['history-replies', 'live-streams']
  test(name,
    executable('test-' + name, 'test-@0@.c'.format(name), 'server-fixture.c',
      '../history/stall.c', '../../fuzz/support/idle-recorder.c',
      link_with: stream_fixture,
      link_args: server_wraps,
      dependencies: server_dep),
    suite: 'server', protocol: 'tap')
endforeach
