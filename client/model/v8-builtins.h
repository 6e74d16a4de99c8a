/* Translates the symbols of V8's built-in functions to the names that JavaScript has for them. */
#pragma once

/* Returns "JSON.parse" for "v8::internal::Builtin_JsonParse", and "Array.prototype.map" for
 * "Builtins_ArrayMap". Returns NULL for any other symbol, and for a builtin that several functions
 * share or that no script can name. The caller frees the result. */
char *v8_builtin_name(const char *symbol);
