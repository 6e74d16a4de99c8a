libbpf = dependency('libbpf', version: '>= 1.1')

# The layers, lowest first.
foreach layer : ['labels', 'os', 'capture', 'process', 'modules', 'unwind', 'runtimes', 'marks',
                 'pipeline', 'thinning', 'history', 'query', 'server']
  subdir(layer)
endforeach

daemon_layers = files('layers.c')
profd_main = daemon_layers + files('config.c', 'main.c', 'rights.c')
daemon_dep = server_dep
