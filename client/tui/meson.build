client_sources += files(
  'busy.c',
  'canvas.c',
  'choices.c',
  'explorer.c',
  'keys.c',
  'navigation.c',
  'pane.c',
  'rows.c',
  'screen.c',
  'time-window.c',
  'timeline-bar.c',
  'tree-rows.c',
)
