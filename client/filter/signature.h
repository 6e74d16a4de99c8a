/* Compares C++ and Java parameter lists, which people and compilers spell in different ways. */
#pragma once

#include <stdbool.h>

/*
 * True if `typed` matches `signature`. Spaces, namespaces and the position of `const` are ignored.
 * Either string may leave out a whole list of template arguments. `typed` may also leave out
 * trailing template arguments and the qualifiers, so "(const vector<int> &)" matches
 * "(std::vector<int, std::allocator<int> > const&) const".
 */
bool signature_fits(const char *typed, const char *signature);

/* True if the two signatures could belong to the same function. NULL agrees with every
 * signature. */
bool signatures_agree(const char *left, const char *right);
