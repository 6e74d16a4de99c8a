/* Looks up source lines among the excerpts that a saved profile holds. It reads no files. */
#pragma once

#include "client/analysis/listing.h"

/* The limit on one source file, and on all of a profile's excerpts together. */
#define SOURCE_MAX_BYTES ((size_t)16 << 20)

/* Copies the text of `excerpts` (struct source_text). */
struct saved_source *saved_source_new(const GArray *excerpts);
void saved_source_free(struct saved_source *saved);
DEFINE_SCOPED(saved_source, saved_source_free)

/* Returns the saved lines of the source file. Returns NULL if they include none of the function's
 * lines that `file` lists. An empty excerpt that is marked as newer stands for an edited script,
 * and gives a result with a `problem`. The result lives as long as `saved`. */
const struct source_lines *saved_source_find(const struct saved_source *saved,
                                             const struct file_heat *file);
