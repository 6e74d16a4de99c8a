/* Opens a module's candidates as name sources, and keeps the sources for later questions. */
#pragma once

#include "client/names/name-source.h"

/* Borrows `context`. `settings` is text that differs wherever the places to search do. */
struct source_table *source_table_new(struct source_context *context, const char *settings);
void source_table_free(struct source_table *table);

/* A candidate that has the module's build-id. Its pointers belong to the table. */
struct matching_source {
    struct name_source *source;
    const Profd__WorkerReply *description;
    bool is_the_file_that_ran;
};

/* An error's code is ENOENT if there is no such file, and ERROR_DAMAGED if the file is damaged or
 * of another build. Its message follows the path in a sentence. */
bool source_table_open(struct source_table *table, const struct file_search *search,
                       const struct candidate *candidate, struct matching_source *match,
                       GError **error);

/* Closes every source, so that each looks for its debug files again. */
void source_table_clear(struct source_table *table);

/* Ends the workers of all but the first `kept` sources that have one. */
void source_table_rest(struct source_table *table, unsigned kept);
