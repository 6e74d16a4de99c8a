/* Keeps a profiled program's names from controlling the user's terminal. Throughout the client, a
 * variable named `safe` holds text that has been escaped. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Returns valid UTF-8 in which control characters, direction overrides and invalid bytes are
 * written as hex escapes such as "\x1b". The caller frees the result. */
char *escape_for_terminal(const char *text);

/* True if a terminal would treat the character as a command, or would draw it misleadingly. */
bool escape_is_needed(uint32_t character);
