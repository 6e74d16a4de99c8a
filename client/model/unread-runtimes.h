/* Recognizes the interpreters and virtual machines whose programs profd cannot name by itself, and
 * knows what would help. */
#pragma once

#include "common/stream/dictionary.h"

struct unread_runtime {
    const char *title; /* NULL in the entry for generated code of an unknown origin */
    const char *files; /* the starts of its files' base names, with spaces between them */
    /* It mostly interprets, so all time in its files lacks the program's own names. In any other
     * runtime, only unnamed generated code does. */
    bool interprets;
    const char *advice;
};

/* An id is below this. Id 0 is the entry for generated code of an unknown origin. */
#define UNREAD_RUNTIME_COUNT 18

const struct unread_runtime *unread_runtime_at(unsigned id);

/* Returns the id of the runtime that the module is a part of, or 0. */
unsigned unread_runtime_of(const struct dictionary *dictionary, const struct module_entry *module);

/* Returns what would name the frames of a module that has an `unread_reason`, or NULL. */
const char *unread_runtime_advice(const struct module_entry *module);
