subdir('unit')
subdir('bench')
