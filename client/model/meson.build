client_sources += files(
  'frames.c',
  'function-identity.c',
  'identity-builds.c',
  'identity-copies.c',
  'identity-labels.c',
  'matcher.c',
  'profile.c',
  'region-filter.c',
  'summary.c',
  'time-range.c',
  'view-paths.c',
  'view.c',
)
