/* The tables that all threads of a Firefox profile share: stacks, frames, functions, libraries. */
#pragma once

#include "client/model/view.h"
#include "client/present/json-writer.h"

/* Indexes into the profile's list of categories. */
enum firefox_category {
    FIREFOX_OTHER,
    FIREFOX_USER,
    FIREFOX_KERNEL,
    FIREFOX_WAITING,
    FIREFOX_MARK,
    FIREFOX_REGION,
    FIREFOX_MISSING,
    FIREFOX_CATEGORY_COUNT,
};

/* Borrows `view`. */
struct firefox_tables *firefox_tables_new(const struct view *view);
void firefox_tables_free(struct firefox_tables *tables);
DEFINE_SCOPED(firefox_tables, firefox_tables_free)

/* Both functions return the entry's index in its shared table, for a thread's samples and markers
 * to refer to. `stack` is the view's stack id. */
uint32_t firefox_tables_add_stack(struct firefox_tables *tables, uint32_t stack);
uint32_t firefox_tables_add_text(struct firefox_tables *tables, const char *text);

/* Writes the members "libs" and "shared". Call this after everything has been added. */
void firefox_tables_write(struct firefox_tables *tables, struct json_writer *json);
