/* Private to view.c: counts the samples whose interpreted frames are incomplete or unread. */
#pragma once

#include "client/model/view.h"

/* Sets the summary's `interpreted_incomplete` and `interpreted_unread` from the view's stacks. */
void view_interpreted_count(struct view *view);
