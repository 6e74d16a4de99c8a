/* Names Go's frames from its own table. */
#pragma once

#include "worker/elf/go-table.h"
#include "worker/names/dwarf-frames.h"

/* Fills in all of the first frame. In inlined code, its file and line are those of what was
 * inlined. False outside Go's code. */
bool go_frames_identify(const struct go_table *table, uint64_t address, struct frame_list *list);

/* Appends the inlined frames, and gives each caller the line of its call. */
void go_frames_add_inlined(const struct go_table *table, uint64_t address, struct frame_list *list);
