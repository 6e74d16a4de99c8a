/* What profctl knows about each language's runtime: the interpreter or virtual machine that runs
 * its scripts. */
#pragma once

#include "common/stream/dictionary.h"

/* Returns the name in JSON, such as "python", or NULL if the language is not known. */
const char *runtime_language_key(enum language language);
/* Returns the name in messages, such as "Python", or "interpreted" if the language is not known. */
const char *runtime_language_title(enum language language);

/* True if the function called `name` in `module` is a runtime's own code, which views fold. `name`
 * is "" for code without a symbol. */
bool runtime_owns(const struct dictionary *dictionary, const struct module_entry *module,
                  const char *name);

/* True if a function of the runtime in `module` collects garbage. */
bool runtime_collects_garbage(const struct module_entry *module, const char *name);

/* True if a script's path, such as "<string>" or "<frozen os>", is not that of a file. */
bool script_path_names_no_file(const char *path);
