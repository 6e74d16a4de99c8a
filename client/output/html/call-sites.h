/*
 * Writes the source line from which each call of each stack was made, so that the page can split a
 * caller's time by call site for any selection. A function nearly always calls another one from a
 * single line. So each pair of caller and callee has a usual site, and a stack lists only its calls
 * from other sites. Stacks share prefixes, so those lists form a tree of "detours".
 */
#pragma once

#include <stdio.h>

#include "client/model/view.h"

void call_sites_write(FILE *file, const struct view *view);
