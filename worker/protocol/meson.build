# The only part of the worker that the daemon and the client link.
libexecdir_from_bindir = run_command('realpath', '--canonicalize-missing', '--no-symlinks',
  '--relative-to', get_option('prefix') / get_option('bindir'),
  get_option('prefix') / get_option('libexecdir'),
  check: true).stdout().strip()

worker_protocol_dep = declare_dependency(
  link_with: static_library('worker-protocol',
    'channel.c',
    'debug-file.c',
    'launch.c',
    c_args: '-DLIBEXECDIR_FROM_BINDIR="@0@"'.format(libexecdir_from_bindir),
    dependencies: common_dep),
  dependencies: common_dep)
