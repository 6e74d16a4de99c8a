# The tests parse the client's JSON with it. The product does not link it.
json_c = dependency('json-c', include_type: 'system')

# A program looks for profd-worker in its own folder. A folder whose tests start workers, or make a
# symbolizer, says custom_target(kwargs: worker_beside_tests).
worker_beside_tests = {
  'input': profd_worker,
  'output': 'profd-worker',
  'command': [find_program('ln'), '--force', '@INPUT@', '@OUTPUT@'],
  'build_by_default': true,
}

subdir('unit')
subdir('bench')
subdir('fuzz')
subdir('lint')
