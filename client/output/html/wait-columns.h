/* Writes what the page needs to know about waits, beyond their stacks and times. page/waits.js
 * reads it. */
#pragma once

#include <stdio.h>

#include "client/model/view-samples.h"

/* Returns the sample as the page holds it. A summed wait is not cut to the view's range, because
 * cutting it a second time in the page would round differently from profctl. */
struct sample wait_columns_sample(const struct view *view, const struct sample_cursor *cursor);

/* The columns by sample are empty if the view has no summed wait, except that thinned samples have
 * counts too. */
void wait_columns_write(FILE *file, const struct view *view);
