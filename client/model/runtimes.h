/* What profctl knows about each language's runtime: the interpreter or virtual machine that runs
 * its scripts. Here, a Java source file counts as a script too. */
#pragma once

#include "common/stream/dictionary.h"

/* Returns the name in JSON, such as "python", or NULL if the language is not known. */
const char *runtime_language_key(enum language language);
/* Returns the name in messages, such as "Python", or "interpreted" if the language is not known. */
const char *runtime_language_title(enum language language);

enum code_role {
    ROLE_NATIVE,
    ROLE_SCRIPT,
    ROLE_RUNTIME, /* the runtime's own code, which views fold */
    /* The rest of a program such as node. It calls scripts, and also does work for them, such as
     * compressing or reading files. */
    ROLE_HOST,
};

/* Returns the role of the function called `name` in `module`. `name` is "" for code without a
 * symbol. */
enum code_role runtime_role(const struct dictionary *dictionary, const struct module_entry *module,
                            const char *name);

/* Returns what a function of the runtime does, as a programmer would call it:
 * "[garbage collection]" or "JSON.parse". Returns NULL for most functions. The caller frees the
 * result. */
char *runtime_activity(enum language language, const char *name);

/* True if the runtime has threads of its own for activities such as garbage collection. */
bool runtime_has_own_threads(enum language language);

/* True if a script's path, such as "node:internal/fs/utils", names a module that is built into
 * Node. */
bool script_path_is_built_in(const char *path);

/* True if a script's path, such as "<string>", "[eval]" or "node:fs", is not that of a file. */
bool script_path_names_no_file(const char *path);
