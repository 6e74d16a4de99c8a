/* Names the frames of Go code from Go's own table, without DWARF. */
#pragma once

#include "worker/elf/go-table.h"
#include "worker/names/dwarf-frames.h"

/* Fills in the first frame. In inlined code, the frame gets the file and line of the inlined
 * function. Returns false outside Go code. */
bool go_frames_identify(const struct go_table *table, uint64_t address, struct frame_list *list);

/* Appends the inlined frames, and gives each caller the line of its call. */
void go_frames_add_inlined(const struct go_table *table, uint64_t address, struct frame_list *list);
