client_sources += files('call-sites.c', 'diff-report.c', 'groupings.c', 'page.c', 'report.c',
  'source-rows.c', 'wait-columns.c')

# Order matters: list each module after the modules whose classes and constants it uses on load.
client_sources += custom_target('page-text.c',
  input: files('embed.py', 'page/page.html', 'page/style.css',
    'page/format.js', 'page/dom.js', 'page/data.js', 'page/waits.js', 'page/glob.js',
    'page/thinning.js', 'page/function-query.js',
    'page/nearest-function.js', 'page/chains.js', 'page/skipping.js', 'page/patterns.js',
    'page/state.js', 'page/address.js', 'page/history.js', 'page/search.js', 'page/grouping.js',
    'page/view-file.js', 'page/totals.js', 'page/call-sites.js', 'page/events.js',
    'page/wait-function.js', 'page/stalls.js', 'page/wait-places.js', 'page/meanwhile.js',
    'page/table.js', 'page/flame.js', 'page/tracks.js', 'page/clock.js', 'page/lanes.js',
    'page/stall-lanes.js', 'page/waits-screen.js', 'page/stalls-screen.js',
    'page/timeline.js', 'page/cells.js', 'page/tree-rows.js', 'page/root-labels.js',
    'page/call-tree.js', 'page/function-screens.js', 'page/callers-screen.js',
    'page/event-screens.js', 'page/regions-screen.js', 'page/flame-screen.js', 'page/shell.js',
    'page/sidebar.js', 'page/wait-bar.js', 'page/report.js', 'page/diff.js', 'page/main.js'),
  output: 'page-text.c',
  command: [find_program('python3'), '@INPUT@', '@OUTPUT@'])
