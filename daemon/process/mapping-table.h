/*
 * A process's executable mappings at one moment. Tables are reference counted and copied on write,
 * so a forked child or a pending sample keeps its own view cheaply. A function that takes a pointer
 * to a table's pointer may replace the table with a copy.
 *
 * While /proc/PID/maps is being read, a table has a base table: a placeholder for the result, which
 * all copies of the table share. The base is pending until it is filled. Lookups fall through to
 * the base, and a filled base can be merged into the table.
 */
#pragma once

#include <stdbool.h>

#include "daemon/process/module-ref.h"

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t offset; /* the offset of `start` in the module */
    struct module *module;
    int64_t mapped_ns;      /* 0 if the mapping was found in /proc */
    bool is_private_memory; /* anonymous and not shared, so a fork copies it */
    bool is_file;
    bool is_offset_estimated; /* only in a struct moved_code, until the comparison */
    uint32_t inode; /* the low bits, which tell a new file from one that is reported again */
    struct moved_code *moved; /* NULL unless the mapping may be a copy of a file's code */
};

struct mapping_table *mapping_table_new(void);
struct mapping_table *mapping_table_ref(struct mapping_table *table);
void mapping_table_unref(struct mapping_table *table);

/* Adds `mapping`, which replaces whatever it overlaps. Takes ownership of its references. */
void mapping_table_add(struct mapping_table **table, struct mapping mapping);

/* Gives a pending base to a table that has none. Returns a new reference to the base. */
struct mapping_table *mapping_table_add_base(struct mapping_table **table);
/* Returns NULL if the table has no base. */
struct mapping_table *mapping_table_base(const struct mapping_table *table);
/* Fills a pending base with the mappings read from /proc. Takes ownership of `content`. */
void mapping_table_fill_base(struct mapping_table *pending, struct mapping_table *content);
/* False while the table has a pending base. */
bool mapping_table_is_ready(const struct mapping_table *table);
/* Fills the table's gaps from its base, and drops the base. Returns false if the base is
 * pending. */
bool mapping_table_merge_base(struct mapping_table **table);

/* Replaces the mapping's placeholder or outdated module with the real one, in every table that
 * shares the mapping. */
void mapping_replace_placeholder(const struct mapping *mapping, struct module *module);

const struct mapping *mapping_table_find(const struct mapping_table *table, uint64_t address);
/* True if `mapping` overlaps a mapping made before `time_ns`. Always true while there is a base. */
bool mapping_table_overlaps_older(const struct mapping_table *table, const struct mapping *mapping,
                                  int64_t time_ns);
/* Returns those of the table's own mappings that `mapping` overlaps. */
const struct mapping *mapping_table_overlapped(const struct mapping_table *table,
                                               const struct mapping *mapping, size_t *count);
/* Returns the table's own mappings, without those of its base. */
const struct mapping *mapping_table_all(const struct mapping_table *table, size_t *count);
