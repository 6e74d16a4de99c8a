protoc_c = find_program('protoc-c')

proto_sources = []
proto_headers = []
foreach name : ['stream', 'chunk', 'jit', 'name-cache', 'pprof', 'push', 'request', 'rules',
  'worker']
  generated = custom_target(name + '.pb-c',
    input: name + '.proto',
    output: [name + '.pb-c.c', name + '.pb-c.h'],
    command: [protoc_c, '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@', '@INPUT@'])
  proto_sources += generated
  proto_headers += generated[1]
endforeach

proto_dep = declare_dependency(
  link_with: static_library('proto', proto_sources, dependencies: protobuf_c),
  sources: proto_headers,
  include_directories: root,
  dependencies: protobuf_c)
