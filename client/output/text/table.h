/* The columns that the text views share: times, percent and a bar, then a name and its module. */
#pragma once

#include "client/model/view.h"
#include "client/output/text/terminal.h"

/* Below this part of the time, text views leave a row out unless --min says otherwise. */
#define TABLE_MIN_PERCENT 0.5

enum table_order {
    TABLE_TOTAL_THEN_SELF, /* percent and bar are about the first */
    TABLE_SELF_THEN_TOTAL,
    TABLE_TOTAL_ONLY,
};

/* A time of 0 is left blank. */
struct table_row {
    int64_t self_ns;
    int64_t total_ns;
    int64_t off_cpu_ns;
    const char *guides; /* safe text before the name */
    const char *name;   /* safe text; with `guides`, at most table_name_width() wide */
    const char *detail; /* safe text after the name, within that width; or NULL */
    const char *module; /* raw, or NULL */
    enum style style;
    enum colour colour; /* of a highlight, which overrides `style` */
};

/* Borrows `terminal` and `view`. `heading` is that of the names. */
struct table *table_new(const struct terminal *terminal, const struct view *view,
                        enum table_order order, const char *heading);
void table_free(struct table *table);
DEFINE_SCOPED(table, table_free)

int table_name_width(const struct table *table);
enum style table_style(const struct function *function);

/* What percentages and bars are of, in place of the view's time. */
void table_set_whole(struct table *table, int64_t whole_ns);
/* Starts another part in the same columns. Borrows `heading`. */
void table_add_heading(struct table *table, const char *heading);

void table_add(struct table *table, const struct table_row *row);
void table_print(const struct table *table);
