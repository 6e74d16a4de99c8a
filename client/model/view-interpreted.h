/* Private to view.c: counts the samples whose interpreted frames are incomplete or unread. */
#pragma once

#include "client/model/view.h"

/* Sets the summary's `interpreted_incomplete`, `interpreted_unread` and `unread_runtimes` from the
 * view's stacks. */
void view_interpreted_count(struct view *view);
