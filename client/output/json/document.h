/* Writes the parts that every --json answer shares: the top-level object, its "summary", and the
 * members that describe a function. */
#pragma once

#include "client/model/view.h"
#include "client/present/json-writer.h"

struct document {
    struct json_writer json; /* the caller adds its own members through this */

    /* private */
    const struct view *view;
    char **identities; /* caches the text of document_write_identity(), by function id */
};

/* Opens the top-level object, and writes its "summary". */
struct document *document_begin(FILE *file, const struct view *view, const char *origin);
/* Closes the object, and frees `document`. */
void document_end(struct document *document);

/* Writes a summary like the document's own, for a second view. */
void document_write_summary(struct json_writer *json, const char *key, const struct view *view,
                            const char *origin);

/* Writes the members that identify a function: "name", "module", "file" and so on. */
void document_write_identity(struct json_writer *json, const struct function *function);
/* Like document_write_identity(), for a function id of the view. It caches the text, so it is much
 * faster when ids repeat. */
void document_write_function(struct document *document, uint32_t function);

/* Writes "self_ns" and "total_ns", and "off_cpu_ns" if the view has waits. */
void document_write_times(struct document *document, int64_t self_ns, int64_t total_ns,
                          int64_t off_cpu_ns);
/* Writes "highlight", unless the colour is COLOUR_NONE. */
void document_write_colour(struct json_writer *json, enum colour colour);
