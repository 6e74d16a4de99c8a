# clang's static analyzer, for `tests/run analyze`. It is seven times as slow as the checks in
# .clang-tidy. These checks are left out:
#   unix.Malloc, DeadStores    the analyzer does not see what a cleanup attribute frees
#   insecureAPI                asks for C11 Annex K, which glibc does not have
#   valist.Uninitialized       reports false faults in clang 14
InheritParentConfig: true
Checks: >
  -*,
  clang-analyzer-*,
  -clang-analyzer-deadcode.DeadStores,
  -clang-analyzer-optin.*,
  -clang-analyzer-osx.*,
  -clang-analyzer-security.insecureAPI.DeprecatedOrUnsafeBufferHandling,
  -clang-analyzer-unix.Malloc,
  -clang-analyzer-valist.Uninitialized
