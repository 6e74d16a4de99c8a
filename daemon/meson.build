libbpf = dependency('libbpf', version: '>= 1.1')

# The layers, lowest first.
foreach layer : ['os', 'capture', 'process', 'modules', 'unwind', 'runtimes', 'marks', 'pipeline',
                 'history', 'query', 'server']
  subdir(layer)
endforeach

profd_main = files('config.c', 'main.c', 'rights.c')
daemon_dep = server_dep
