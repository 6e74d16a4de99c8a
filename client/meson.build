subdir('daemon')

client_dependencies = [common_dep, dependency('json-c', include_type: 'system'), libm]

client_sources = files(
  'analysis/diff.c',
  'analysis/filters.c',
  'analysis/frames.c',
  'analysis/function-lookup.c',
  'analysis/functions.c',
  'analysis/moment.c',
  'analysis/noise.c',
  'analysis/pairing.c',
  'analysis/period.c',
  'analysis/profile.c',
  'analysis/summary.c',
  'analysis/tree.c',
  'analysis/view.c',
  'commands/command.c',
  'commands/diff.c',
  'commands/export.c',
  'commands/functions.c',
  'commands/input.c',
  'commands/options.c',
  'commands/output.c',
  'commands/show.c',
  'commands/tree.c',
  'export/folded.c',
  'export/format.c',
  'export/profd.c',
  'export/whole-file.c',
  'render/json/diff-json.c',
  'render/json/document.c',
  'render/json/functions-json.c',
  'render/json/tree-json.c',
  'render/text/diff-text.c',
  'render/text/functions-text.c',
  'render/text/shorten.c',
  'render/text/summary-text.c',
  'render/text/table.c',
  'render/text/terminal.c',
  'render/text/tree-text.c',
  'render/text/words.c')

profctl_main = files('main.c')
client_dep = declare_dependency(
  link_with: static_library('client', client_sources, client_daemon_sources,
    dependencies: client_dependencies),
  dependencies: client_dependencies)
