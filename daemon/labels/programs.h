/* The programs that get a label from their arguments, and how each reads its command line. */
#pragma once

#include <stdint.h>

#include "daemon/labels/word-pattern.h"

enum program_kind {
    /* It runs its first operand, and later arguments belong to that script. So the search ends at
     * the first option that is not listed. */
    PROGRAM_INTERPRETER,
    /* Its label has the first source file that cannot be the value of an option. */
    PROGRAM_COMPILER,
    /* Its label has the value of -o. */
    PROGRAM_LINKER,
};

struct program {
    const char *names; /* without versions, and with a space after each */
    enum program_kind kind;
    unsigned max_bytes;          /* how much of its command line is read */
    bool may_have_target;        /* as in "aarch64-linux-gnu-gcc" */
    bool reads_response_files;   /* an interpreter that replaces "@FILE" with more arguments */
    const char *folder;          /* optional: a part of its path, if the name alone is too common */
    const char *first_argument;  /* optional: it chooses among rows with one name */
    struct word_pattern flag;    /* the options that never take the next argument */
    struct word_pattern valued;  /* an interpreter's options that always take it */
    struct word_pattern module;  /* an interpreter's ways to write -m, with or without the module */
    struct word_pattern last;    /* an interpreter's options after which the script must come */
    struct word_pattern operand; /* what the kept argument must look like; optional */
};

/* `path` is a command line's first word, and `first_argument` its second, or NULL. Returns NULL for
 * an unknown program. */
struct program *program_find(const char *path, const char *first_argument);

/* Calls `visit` with the stem (see screening.h) of each known name. A stem may come more than once.
 */
void programs_list_stems(void (*visit)(void *context, uint32_t stem, uint32_t max_bytes),
                         void *context);

/* The part of `path` after its last slash. */
const char *path_base_name(const char *path);
