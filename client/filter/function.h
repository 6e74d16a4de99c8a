/* A function as the user thinks of it. Its cold parts, its inlined copies and its versions in
 * different builds are all one function. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum function_kind {
    FUNCTION_USER,
    FUNCTION_KERNEL,
    /* These kinds are pseudo-functions: they appear in stacks, but are not code. */
    FUNCTION_PROCESS,
    FUNCTION_INCOMPLETE,
    FUNCTION_OFF_CPU,
};

struct function {
    const char *name;   /* raw bytes, never empty. Code with no symbol is "libfoo.so+0x1a2b0". */
    const char *module; /* a file's base name, "[kernel]", or "" for a pseudo-function */
    enum function_kind kind;

    /* These fields are as in struct function_entry. They are NULL or 0 if unknown. */
    const char *signature;
    const char *file;
    uint32_t line;
    uint64_t address;
    bool is_public;

    bool is_script;       /* the function is interpreted, and its module is its source file */
    bool is_runtime;      /* it is a runtime's own code, which views fold */
    bool is_host;         /* it is a part of a program such as node, and may be folded */
    const char *language; /* a script's language, or NULL */

    /* The name plus a suffix that distinguishes the function from others of the same name in its
     * module: "parse(int)", "work (twin.c)". NULL if the name is unique. */
    const char *long_name;
    /* What screens show in place of `module`, or NULL: see model/module-labels.h. */
    const char *module_label;
};

/* Returns the name to display. The label, module, kind and `is_script` together identify a function
 * within a profile. */
static inline const char *function_label(const struct function *function)
{
    return function->long_name ?: function->name;
}

/* Screens show these two. JSON and the exports keep the label and `module`. */
static inline const char *function_shown_module(const struct function *function)
{
    return function->module_label ?: function->module;
}
/* Returns the label, except that code without a symbol is named after its shown module. The caller
 * frees the result. */
char *function_shown_name(const struct function *function);

/* Orders by label, then module, then kind, with scripts last. Sorts use this to break ties. */
int function_compare(const struct function *left, const struct function *right);

/* Returns a script's language, or else "c", "c++", "rust", "go" or "assembly". Returns NULL if
 * neither the file name nor the signature shows the language. */
const char *function_language(const struct function *function);

/* Counts the trailing components that two paths share: 2 for "/a/src/x.c" and "src/x.c". Either
 * path may be NULL. */
unsigned function_files_shared(const char *left, const char *right);

/* Compares paths from the end, so that those which share the most trailing components are
 * neighbours in a sort. */
int function_files_compare(const char *left, const char *right);

/* True if the function is defined in a header. Each file that includes the header may compile its
 * own copy of the function. */
bool function_is_in_header(const struct function *function);
