/* Compares C++ parameter lists, which people and compilers spell in different ways. */
#pragma once

#include <stdbool.h>

/*
 * Whether `typed` can mean `signature`. Spaces, namespaces and the side on which `const` stands do
 * not count. Either may leave out template arguments, and `typed` the last of them and the
 * qualifiers: "(const vector<int> &)" fits "(std::vector<int, std::allocator<int> > const&) const".
 */
bool signature_fits(const char *typed, const char *signature);

/* Whether two compilers' signatures can be those of one function. NULL agrees with any. */
bool signatures_agree(const char *left, const char *right);
