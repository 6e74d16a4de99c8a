# libprofd runs inside other people's programs, so it links only libc, and ignores sanitizers.
libprofd = both_libraries('profd', 'handover.c', 'profd.c',
  include_directories: root,
  c_args: ['-fno-plt'],
  gnu_symbol_visibility: 'hidden',
  link_args: ['-Wl,-z,nodelete', '-Wl,-z,now'],
  override_options: ['b_sanitize=none', 'b_lto=false', 'optimization=2'],
  version: '0.1.0',
  soversion: '0',
  install: true)

install_headers(meson.project_source_root() / 'include/profd.h')
import('pkgconfig').generate(libprofd,
  name: 'profd',
  description: 'Marks, regions and suspension for the profd profiler')
