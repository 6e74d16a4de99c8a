/* A function as people mean it: all of its pieces, inlined copies and builds. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum function_kind {
    FUNCTION_USER,
    FUNCTION_KERNEL,
    /* These are no code, but have a place in a stack. */
    FUNCTION_PROCESS,
    FUNCTION_INCOMPLETE,
    FUNCTION_OFF_CPU,
};

struct function {
    const char *name;   /* raw bytes, never empty. Code with no symbol is "libfoo.so+0x1a2b0". */
    const char *module; /* a file's base name, or "[kernel]"; "" for what is no code */
    enum function_kind kind;

    /* These mean what they do in struct function_entry, and are NULL or 0 when unknown. */
    const char *signature;
    const char *file;
    uint32_t line;
    uint64_t address;
    bool is_public;

    /* The name, followed by what tells it from other functions of that name in its module:
     * "parse(int)", "work (twin.c)". NULL when there is no other. */
    const char *long_name;
};

/* What screens call it. With the module and the kind, this identifies it in its profile. */
static inline const char *function_label(const struct function *function)
{
    return function->long_name ?: function->name;
}

/* By label, then module and kind: the order of things that weigh the same. */
int function_compare(const struct function *left, const struct function *right);

/* "c", "c++", "rust", "go" or "assembly"; NULL when neither its file nor its signature tells. */
const char *function_language(const struct function *function);

/* How many components end both paths: 2 for "/a/src/x.c" and "src/x.c". Either may be NULL. */
unsigned function_files_shared(const char *left, const char *right);

/* Whether it has a line in a file that others include, each of which may have its own copy. */
bool function_is_in_header(const struct function *function);
