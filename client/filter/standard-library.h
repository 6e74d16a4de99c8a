/* Tells the code that comes with a language from the code of a program, for the pattern "@std". */
#pragma once

#include "client/filter/function.h"

/*
 * True for the standard libraries of C, C++, Rust, Go, Python, Java and Node, including their
 * copies that are compiled into a program. A source file decides where one is known, since a
 * program may implement a standard trait for a standard type, or have a namespace `core`.
 *
 * False for frames that stand for work of their own, such as a garbage collector's threads.
 */
bool function_is_standard(const struct function *function);

/* True for a C module of Python's standard library, such as select. Debian links the common ones
 * into the interpreter, and other builds load them. */
bool path_is_standard_extension(const char *path);
