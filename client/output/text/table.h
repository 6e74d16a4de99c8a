/* The table that the text views share. Its columns are times, a percentage, a bar, a name and a
 * module. */
#pragma once

#include "client/model/view.h"
#include "client/output/text/terminal.h"

/* Text views hide rows with less than this percentage of the time, unless --min is given. */
#define TABLE_MIN_PERCENT 0.5

enum table_order {
    TABLE_TOTAL_THEN_SELF, /* the percentage and the bar always show the first time */
    TABLE_SELF_THEN_TOTAL,
    TABLE_TOTAL_ONLY,
    TABLE_TOTAL_THEN_KERNEL, /* for processes and other groups, which have no module */
};

/* A time of 0 is left blank. */
struct table_row {
    int64_t self_ns;
    int64_t total_ns;
    int64_t off_cpu_ns;
    int64_t kernel_ns;  /* shown as a share of the row's CPU time */
    const char *guides; /* escaped text before the name, such as tree lines */
    const char *name;   /* escaped; together with `guides`, at most table_name_width() wide */
    const char *detail; /* escaped text after the name, within the same width; or NULL */
    const char *module; /* not escaped; or NULL */
    enum style style;
    enum colour colour; /* the highlight's colour, which overrides `style` */
};

/* Borrows `terminal` and `view`. `heading` is the title of the column of names. */
struct table *table_new(const struct terminal *terminal, const struct view *view,
                        enum table_order order, const char *heading);
void table_free(struct table *table);
DEFINE_SCOPED(table, table_free)

int table_name_width(const struct table *table);
enum style table_style(const struct function *function);

/* Sets the time that counts as 100%. The default is the view's total time. */
void table_set_whole(struct table *table, int64_t whole_ns);
/* Starts a new section with the same columns. Borrows `heading`. */
void table_add_heading(struct table *table, const char *heading);

void table_add(struct table *table, const struct table_row *row);
/* Returns the number of rows that have been added. */
guint table_row_count(const struct table *table);
void table_print(const struct table *table);
