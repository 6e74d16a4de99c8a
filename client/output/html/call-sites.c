#include "client/output/html/call-sites.h"

#include "client/output/html/page.h"

struct site {
    uint32_t file; /* dictionary string id */
    uint32_t line;
};

struct pair {
    uint32_t caller;
    uint32_t callee;
    struct site usual; /* not part of the key */
};

struct detour {
    uint32_t parent;
    uint32_t depth; /* of the callee's path */
    uint32_t site;
};

struct tables {
    struct intern_table files; /* uint32_t: dictionary string ids */
    struct intern_table sites;
    struct intern_table pairs;
    struct intern_table detours;
};

static uint32_t intern(struct intern_table *table, const void *entry, size_t key_bytes)
{
    uint32_t hash = intern_table_hash(table, entry, key_bytes);
    return intern_table_find(table, entry, key_bytes, hash, intern_table_starts_with)
               ?: intern_table_insert(table, entry, hash);
}

/* Site 0 is a call without debug information. */
static uint32_t site_id(struct tables *tables, struct site site)
{
    return site.file || site.line ? intern(&tables->sites, &site, sizeof site) : 0;
}

/* Returns the stack's last detour, or 0. */
static uint32_t add_calls(struct tables *tables, const GArray *frames)
{
    uint32_t last = 0;
    for (guint i = 1; i < frames->len; i++) {
        const struct frame *called = &g_array_index(frames, struct frame, i);
        const struct frame *calling = called - 1;
        struct site site = {calling->source.file, calling->source.line};
        struct pair key = {calling->function, called->function, site};
        const struct pair *pair = intern_table_entry(
            &tables->pairs, intern(&tables->pairs, &key, offsetof(struct pair, usual)));
        if (pair->usual.file == site.file && pair->usual.line == site.line)
            continue;
        struct detour detour = {last, i + 1, site_id(tables, site)};
        last = intern(&tables->detours, &detour, sizeof detour);
    }
    return last;
}

static void write_detours(FILE *file, const struct view *view, struct tables *tables)
{
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct frame));
    struct column lasts = {0};
    column_add(&lasts, 0);
    for (uint32_t id = 1; id <= view_stack_count(view); id++) {
        view_stack_frames(view, view_stack(view, id), frames);
        column_add(&lasts, add_calls(tables, frames));
    }
    column_write(&lasts, file, "stack-detour");

    struct column parents = {0};
    struct column depths = {0};
    struct column sites = {0};
    for (uint32_t id = 0; id <= tables->detours.count; id++) {
        const struct detour *detour = intern_table_entry(&tables->detours, id);
        column_add(&parents, detour->parent);
        column_add(&depths, detour->depth);
        column_add(&sites, detour->site);
    }
    column_write(&parents, file, "detour-parent");
    column_write(&depths, file, "detour-depth");
    column_write(&sites, file, "detour-site");
}

/* The page takes a pair that is not listed to have site 0. */
static void write_pairs(FILE *file, struct tables *tables)
{
    struct column callers = {0};
    struct column callees = {0};
    struct column sites = {0};
    for (uint32_t id = 1; id <= tables->pairs.count; id++) {
        const struct pair *pair = intern_table_entry(&tables->pairs, id);
        uint32_t site = site_id(tables, pair->usual);
        if (!site)
            continue;
        column_add(&callers, pair->caller);
        column_add(&callees, pair->callee);
        column_add(&sites, site);
    }
    column_write(&callers, file, "pair-caller");
    column_write(&callees, file, "pair-callee");
    column_write(&sites, file, "pair-site");
}

static void write_sites(FILE *file, const struct dictionary *dictionary, struct tables *tables)
{
    struct column files = {0};
    struct column lines = {0};
    for (uint32_t id = 0; id <= tables->sites.count; id++) {
        const struct site *site = intern_table_entry(&tables->sites, id);
        column_add(&files, intern(&tables->files, &site->file, sizeof site->file) - 1);
        column_add(&lines, site->line);
    }
    column_write(&files, file, "site-file");
    column_write(&lines, file, "site-line");

    struct json_writer json = page_begin_json(file, "sites");
    json_begin_array(&json, "paths");
    for (uint32_t id = 1; id <= tables->files.count; id++) {
        const uint32_t *path = intern_table_entry(&tables->files, id);
        json_write_string(&json, NULL, dictionary_string(dictionary, *path));
    }
    json_end_array(&json);
    page_end_json(&json);
}

void call_sites_write(FILE *file, const struct view *view)
{
    struct tables tables;
    intern_table_init(&tables.files, sizeof(uint32_t));
    intern_table_init(&tables.sites, sizeof(struct site));
    intern_table_init(&tables.pairs, sizeof(struct pair));
    intern_table_init(&tables.detours, sizeof(struct detour));
    write_detours(file, view, &tables);
    write_pairs(file, &tables);
    write_sites(file, view->profile->dictionary, &tables);
    intern_table_clear(&tables.files);
    intern_table_clear(&tables.sites);
    intern_table_clear(&tables.pairs);
    intern_table_clear(&tables.detours);
}
