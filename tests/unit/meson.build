# One folder for each layer, one GLib test program for each file.
foreach layer : ['common', 'unwind', 'names', 'symbolize', 'store', 'daemon', 'client']
  subdir(layer)
endforeach
