client_dependencies = [common_dep, libm]
client_dependencies += [dependency('capstone', include_type: 'system'), libelf, libdw]
client_dependencies += [dependency('zlib'), worker_protocol_dep]
# Only its header is needed: see names/fetcher.h.
client_dependencies += dependency('libdebuginfod').partial_dependency(compile_args: true)
client_dependencies += dependency('ncursesw', include_type: 'system')

client_sources = []
subdir('filter')
subdir('model')
subdir('analysis')
subdir('connection')
subdir('present')
subdir('files')
subdir('names')
subdir('source')
subdir('output/text')
subdir('output/json')
subdir('output/html')
subdir('output/export')
subdir('tui')
subdir('cli')

client_dep = declare_dependency(
  link_with: static_library('client', client_sources, dependencies: client_dependencies),
  dependencies: client_dependencies)

subdir('push')

profctl_main = files('main.c')
profd_push_main = files('push-main.c')
