client_daemon_sources = files(
  'connection.c',
  'feed.c',
  'history.c',
  'interrupts.c',
  'private-daemon.c',
  'reply.c',
  '../commands/attach.c',
  '../commands/child.c',
  '../commands/gathering.c',
  '../commands/progress.c',
  '../commands/record.c',
  '../commands/status.c')
