/*
 * A view's answer as one JSON object that starts with its summary. It is written as it goes:
 * json-c recurses once for each level, and would hold every node of a tree in memory.
 */
#pragma once

#include <stdio.h>

#include "client/model/view.h"

/* Writes up to the end of "summary"; the caller adds `,"key":value` for each of its own. */
struct document *document_begin(FILE *file, const struct view *view, const char *origin);
/* Closes the object, and frees `document`. */
void document_end(struct document *document);

/* Writes its identity, `"self_ns":…,"total_ns":…`, and "off_cpu_ns" if the view has waits. */
void document_write_function(struct document *document, uint32_t function, int64_t self_ns,
                             int64_t total_ns, int64_t off_cpu_ns);

/* The value of "summary", for a second view. */
void document_write_summary(FILE *file, const struct view *view, const char *origin);

/* `"name":…,"module":…,"file":…` and the other keys that say which function it is. `module` may be
 * NULL. The caller frees it. */
char *document_identity(const struct function *function);
/* Writes that, for one of the view's. */
void document_write_identity(struct document *document, uint32_t function);
/* Writes `,"highlight":"red"`, or nothing for no colour. */
void document_write_colour(struct document *document, enum colour colour);

/* Any bytes as a JSON string, with its quotes, that is inert in a terminal. The caller frees it. */
char *document_quote(const char *text);
