/* Chooses the source code that goes into a saved file: the hot functions, and no other lines. */
#pragma once

#include "client/model/view.h"

/*
 * Returns the text of the view's hot functions as an array of struct source_text. The text is
 * UTF-8, with "\n" after each line. For a profile that was read from a file, the text comes from
 * that file alone, and never from this machine's source files; if that file holds no source, the
 * result is NULL.
 */
GArray *excerpts_collect(const struct view *view, unsigned *function_count);
