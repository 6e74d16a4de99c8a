# One folder for each layer, one GLib test program for each file.
foreach layer : ['common', 'worker', 'labels', 'os', 'capture', 'process', 'modules', 'unwind',
                 'runtimes', 'pipeline', 'thinning', 'history', 'query', 'server', 'config',
                 'client']
  subdir(layer)
endforeach
