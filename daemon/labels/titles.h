/* Finds a server's role in the title that it has written over its arguments. */
#pragma once

#include <stddef.h>

/* `bytes` begins with the title, and need not have a terminator. Returns a label from a fixed list,
 * such as "postgres: checkpointer", or NULL. One label always has one address. */
const char *role_from_title(const char *bytes, size_t size);
