/* The source that a saved file carries: its hot functions, and nothing else of their files. */
#pragma once

#include "client/model/view.h"

/*
 * Makes the profile's batch->sources the text of the view's hot functions, for a format to write,
 * and returns how many functions that is. Text is UTF-8, with "\n" after each line. A profile
 * from a file keeps what it has of the view's functions, and never gains any from this machine.
 */
unsigned excerpts_attach(const struct view *view);

/* Leaves the profile with no source. */
void excerpts_drop(const struct view *view);
