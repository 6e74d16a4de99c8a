client_sources += files(
  'connection.c',
  'feed.c',
  'history.c',
  'interrupts.c',
  'private-daemon.c',
  'reply.c',
)
