/*
 * A module is anything that holds code: a mapped file, the vDSO, the kernel, or a process's
 * anonymous memory. It has one location for each address that was ever on a stack, so that one
 * lookup for each frame finds both its unwind rule and its name.
 */
#pragma once

#include "common/stream/dictionary.h"
#include "daemon/process/module-ref.h"

struct unwind_rule;

/* Fields mean what they do in struct function_entry. Strings are NULL when unknown. */
struct named_function {
    const char *name;
    const char *signature;
    bool is_public;
    const char *file;
    uint64_t address;
    uint32_t size;
    uint32_t line;
    enum debug_info debug_info;
};

struct named_frame {
    const struct named_function *function;
    const char *file;
    uint32_t line;
};

/* The real function first. Where nothing could be learnt, one frame whose function is all zeros. */
struct symbol_info {
    size_t count;
    struct named_frame frames[];
};

/* Valid until a symbolizer_sweep() during which nobody holds a reference to its module, or until
 * symbolizer_forget_generated() or symbolizer_forget_cold() takes it. */
struct location {
    struct module *module;
    uint64_t offset;
    const struct unwind_rule *rule; /* NULL while it is being fetched; always so in the kernel */
    const struct symbol_info *symbol_info; /* NULL while it is being fetched */
    bool awaits_lines; /* `symbol_info` is from symbols, and a better one will follow */
    /* The recorder's: this location's id in the dictionary of that generation. Both start at 0, and
     * the generation returns there when it is to get another name. */
    uint32_t generation;
    uint32_t dictionary_id;
    /* The stack that it last ended there, and that one's parent: most locations have one way in. */
    uint32_t last_stack;
    uint32_t last_parent;
};

/* Fields mean what they do in struct module_entry. */
struct module_description {
    enum module_kind kind;
    const char *path;     /* as its processes see it, without " (deleted)" */
    const char *build_id; /* NULL when unknown. With the rest, final once a worker has answered */
    const char *segments; /* likewise */
    uint64_t file_id;     /* the same for an unchanged file in every run of the daemon */
    int64_t modified_ns;
    uint32_t owner_uid;
};

/* Which module a mapping is of. */
struct identification {
    struct module *module; /* NULL while its file is being looked at. The placeholder holds it */
    bool is_final;         /* not when the file was not found: another process may lead to it */
};

const struct module_description *module_describe(const struct module *module);
bool module_is_placeholder(const struct module *module);

/* On the path of every frame. A new location is queued for its name, and for its rule unless that
 * is known; both arrive, if only to say that nothing is known, within the workers' time limits.
 * NULL for a placeholder, which stands for a file until symbolizer_identify() says which it is. */
struct location *module_location(struct module *module, uint64_t offset);
