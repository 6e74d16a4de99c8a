/* Chooses the source code that goes into a saved file: the hot functions, and no other lines. */
#pragma once

#include "client/model/view.h"
#include "client/names/namer.h"

struct excerpt_counts {
    unsigned functions;      /* whose text is included */
    unsigned edited_scripts; /* whose text is left out */
};

/*
 * Returns the text of the view's hot functions as an array of struct source_text. The text is
 * UTF-8, with "\n" after each line. For a profile that was read from a file, the text comes from
 * that file and the debuginfod servers, and never from this machine's source files; if neither has
 * any, the result is NULL. `namer` may be NULL.
 *
 * A script that was edited after its program started gets one empty excerpt, marked as newer. Its
 * lines may have moved, so any of them could now be top-level code that holds a key.
 */
GArray *excerpts_collect(const struct view *view, struct namer *namer,
                         struct excerpt_counts *counts);
