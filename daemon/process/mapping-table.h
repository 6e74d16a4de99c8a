/* A process's executable mappings at one moment. Tables are shared, and copied on change, so a
 * forked child or a waiting sample keeps its own view for the price of a reference. */
#pragma once

#include <stdbool.h>

#include "daemon/process/module-ref.h"

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset; /* of `start`, in the module */
    struct module *module;
    int64_t mapped_ns;      /* 0 when it was there before we looked */
    bool is_private_memory; /* anonymous, and not shared: a fork copies it */
};

struct mapping_table *mapping_table_new(void);
struct mapping_table *mapping_table_ref(struct mapping_table *table);
void mapping_table_unref(struct mapping_table *table);

/* Lays `mapping` over whatever was there, and takes its reference to the module. It may replace
 * *table by a copy. */
void mapping_table_add(struct mapping_table **table, struct mapping mapping);

/* Lays an empty, pending table beneath *table, which is settled, and returns a reference to it. It
 * may replace *table by a copy. Later copies have the same table beneath them. */
struct mapping_table *mapping_table_add_base(struct mapping_table **table);
/* NULL when it is settled. */
struct mapping_table *mapping_table_base(const struct mapping_table *table);
/* Ends the pending, with the mappings of `content`, which it takes. */
void mapping_table_fill_base(struct mapping_table *pending, struct mapping_table *content);
/* False while what lies beneath is pending. */
bool mapping_table_is_ready(const struct mapping_table *table);
/* Once it is ready, closes its gaps with what lies beneath. It may replace *table by a copy. */
bool mapping_table_merge_base(struct mapping_table **table);

/* Gives a mapping the module that its placeholder stood for, in every table that shares it. */
void mapping_replace_placeholder(const struct mapping *mapping, struct module *module);

const struct mapping *mapping_table_find(const struct mapping_table *table, uint64_t address);
/* Whether `mapping` overlaps one that was made before `time_ns`. True until the table is settled.
 */
bool mapping_table_overlaps_older(const struct mapping_table *table, const struct mapping *mapping,
                                  int64_t time_ns);
/* Without what lies beneath. */
const struct mapping *mapping_table_all(const struct mapping_table *table, size_t *count);
