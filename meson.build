project('profd', 'c',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>= 1.0',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-DPROFD_VERSION="@0@"'.format(meson.project_version()),
  '-DPROFD_BINDIR="@0@"'.format(get_option('prefix') / get_option('bindir')),
  '-Wshadow', '-Wstrict-prototypes', '-Wmissing-prototypes', '-Wvla',
  language: 'c')

# Maps each supported processor to the name of its folder in common/arch and worker/arch.
arch = {'x86_64': 'x86-64'}.get(host_machine.cpu_family(), '')
assert(arch != '', 'profd does not support this processor')

# Includes name their layer: "common/clock.h", "daemon/unwind/unwind.h". The exceptions are the
# processor's headers, such as <arch-registers.h>.
root = include_directories('.', 'common/arch' / arch)

glib = dependency('glib-2.0', version: '>= 2.74', include_type: 'system')
protobuf_c = dependency('libprotobuf-c')
zstd = dependency('libzstd')
libsystemd = dependency('libsystemd')
libelf = dependency('libelf')
libdw = dependency('libdw')
libm = cc.find_library('m')

subdir('proto')
subdir('common')
subdir('worker')
subdir('daemon')
subdir('client')
subdir('client/libprofd')

# The programs are built in one folder, so that they find each other before they are installed.
profd_worker = executable('profd-worker', worker_main, dependencies: worker_dependencies,
  install: true, install_dir: get_option('libexecdir'))
profd = executable('profd', profd_main, dependencies: daemon_dep, install: true)
profctl = executable('profctl', profctl_main, dependencies: client_dep, install: true)
executable('profd-push', profd_push_main, push_sources, dependencies: push_dependencies,
  install: true)

subdir('packaging')

if get_option('tests')
  subdir('tests')
endif
