#include "daemon/modules/kernel/kernel-symbols.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/error.h"
#include "common/search.h"

/* The kernel's own limit on a name is 512 bytes; a module's list of users can be longer. */
#define LINE_MAX_BYTES 4096
/* A distribution's kernel with its usual modules has under 400,000 symbols. */
#define SYMBOLS_MAX (4u << 20)
/* How far to search kallsyms for _text. Only per-CPU variables come before it. */
#define TEXT_START_MAX_LINES 16384
#define PAGE_BYTES 4096u

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

/* The start of a function, or a nameless marker that only ends the function before it. */
struct entry {
    uint64_t start;
    uint32_t name;  /* an offset in `names`, or 0 for a marker */
    uint16_t owner; /* OWNER_CORE, or a module's index in `modules` plus one */
    uint16_t rank;  /* among aliases, the lowest wins */
};

#define OWNER_CORE 0
#define OWNER_UNKNOWN UINT16_MAX
#define RANK_NAMELESS UINT16_MAX

struct extent {
    uint64_t start;
    uint64_t end;
};

struct kernel_symbols {
    GArray *entries; /* sorted, one for each address */
    GString *names;
    GArray *modules; /* struct extent */
    struct extent text;
    struct extent init_text;
};

struct line {
    uint64_t address;
    char type;
    char *name;
    char *module; /* NULL in the core */
};

/* Parses "ADDRESS TYPE NAME", with an optional "\t[MODULE]". The result points into `text`. */
static bool parse_line(char *text, struct line *line)
{
    char *rest;
    line->address = g_ascii_strtoull(text, &rest, 16);
    if (rest == text || rest[0] != ' ' || !rest[1] || rest[2] != ' ')
        return false;
    line->type = rest[1];

    char *position;
    line->name = strtok_r(rest + 3, " \t\r\n", &position);
    line->module = strtok_r(NULL, "[] \t\r\n", &position);
    return line->name != NULL;
}

static bool is_text_start(const struct line *line)
{
    return !line->module && (g_str_equal(line->name, "_text") || g_str_equal(line->name, "_stext"));
}

uint64_t kernel_symbols_text_start(const char *kallsyms_path)
{
    g_autoptr(FILE) file = fopen(kallsyms_path, "re");
    char text[LINE_MAX_BYTES];
    struct line line;
    uint64_t start = 0;
    for (int i = 0; file && i < TEXT_START_MAX_LINES && fgets(text, sizeof text, file); i++) {
        if (!parse_line(text, &line))
            continue;
        if (start && line.address != start)
            break;
        if (is_text_start(&line))
            start = line.address;
    }
    return start;
}

/* Parses lines of "NAME SIZE USES USERS STATE ADDRESS". Returns a table from each module's name to
 * its owner number. */
static GHashTable *read_modules(struct kernel_symbols *symbols, const char *path)
{
    GHashTable *owners = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(FILE) file = path ? fopen(path, "re") : NULL;
    char text[LINE_MAX_BYTES];
    while (file && symbols->modules->len < OWNER_UNKNOWN - 1 && fgets(text, sizeof text, file)) {
        g_auto(GStrv) fields = g_strsplit(text, " ", 7);
        if (g_strv_length(fields) < 6)
            continue;
        struct extent extent = {.start = g_ascii_strtoull(fields[5], NULL, 16)};
        extent.end = extent.start + g_ascii_strtoull(fields[1], NULL, 10);
        g_array_append_val(symbols->modules, extent);
        g_hash_table_insert(owners, g_strdup(fields[0]), GUINT_TO_POINTER(symbols->modules->len));
    }
    return owners;
}

/* Records a symbol that bounds the core's code. Returns false if the line is no such symbol. */
static bool take_bound(struct kernel_symbols *symbols, const struct line *line)
{
    if (line->module || line->name[0] != '_')
        return false;
    if (is_text_start(line))
        symbols->text.start = symbols->text.start ? symbols->text.start : line->address;
    else if (g_str_equal(line->name, "_etext"))
        symbols->text.end = line->address;
    else if (g_str_equal(line->name, "_sinittext"))
        symbols->init_text.start = line->address;
    else if (g_str_equal(line->name, "_einittext"))
        symbols->init_text.end = line->address;
    else
        return false;
    return true;
}

/* True for the linker's labels around groups of functions, such as __sched_text_start. */
static bool is_section_label(const char *name)
{
    return g_str_has_prefix(name, "__") &&
           (g_str_has_suffix(name, "_text_start") || g_str_has_suffix(name, "_text_end"));
}

/* True for the padding before a function. Padding never runs, and leaving it out halves the
 * table. */
static bool is_padding(const char *name)
{
    return g_str_has_prefix(name, "__pfx_") || g_str_has_prefix(name, "__cfi_");
}

/* Prefers global symbols to weak ones to local ones, then fewer leading underscores, then the
 * shorter name. Among a system call's entry points, this picks the native one. */
static uint16_t rank_alias(const struct line *line)
{
    unsigned binding = line->type == 'T' ? 0 : line->type == 'W' ? 1 : 2;
    unsigned underscores = MIN(strspn(line->name, "_"), 7);
    return binding << 12 | underscores << 9 | MIN(strlen(line->name), 511);
}

static void add_line(struct kernel_symbols *symbols, GHashTable *owners, struct line *line)
{
    bool is_bound = take_bound(symbols, line);
    bool is_code = strchr("tTwW", line->type);
    /* The core's data symbols are dropped. A module's are kept, because they end its last
     * function. */
    if (!line->address || is_padding(line->name) || (!is_code && !is_bound && !line->module))
        return;

    struct entry entry = {.start = line->address, .owner = OWNER_CORE, .rank = RANK_NAMELESS};
    if (line->module) {
        unsigned owner = GPOINTER_TO_UINT(g_hash_table_lookup(owners, line->module));
        entry.owner = owner ? owner : OWNER_UNKNOWN;
    }
    /* A C name has no dot, so everything from the first dot on was added by the compiler. */
    line->name[strcspn(line->name, ".")] = '\0';
    if (is_code && !is_bound && line->name[0] && !is_section_label(line->name)) {
        entry.rank = rank_alias(line);
        entry.name = symbols->names->len;
        g_string_append_len(symbols->names, line->name, (gssize)strlen(line->name) + 1);
    }
    g_array_append_val(symbols->entries, entry);
}

static int compare_entries(const void *left, const void *right)
{
    const struct entry *a = left;
    const struct entry *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return a->rank - b->rank;
}

static void keep_best_aliases(GArray *entries)
{
    g_array_sort(entries, compare_entries);
    struct entry *all = (struct entry *)entries->data;
    guint kept = 0;
    for (guint i = 0; i < entries->len; i++)
        if (kept == 0 || all[i].start != all[kept - 1].start)
            all[kept++] = all[i];
    g_array_set_size(entries, kept);
}

struct kernel_symbols *kernel_symbols_load(const char *kallsyms_path, const char *modules_path,
                                           GError **error)
{
    g_autoptr(FILE) file = fopen(kallsyms_path, "re");
    if (!file)
        return error_from_errno(error, "cannot read kernel symbols from %s", kallsyms_path);

    scoped(kernel_symbols) symbols = g_new0(struct kernel_symbols, 1);
    symbols->entries = g_array_new(FALSE, FALSE, sizeof(struct entry));
    symbols->modules = g_array_new(FALSE, FALSE, sizeof(struct extent));
    symbols->names = g_string_new_len("", 1);
    g_autoptr(GHashTable) owners = read_modules(symbols, modules_path);

    char text[LINE_MAX_BYTES];
    struct line line;
    while (symbols->entries->len < SYMBOLS_MAX && fgets(text, sizeof text, file))
        if (parse_line(text, &line))
            add_line(symbols, owners, &line);
    if (symbols->entries->len == 0)
        return error_set(error, ERROR_FAILED,
                         "%s shows no addresses: give profd CAP_SYSLOG, and set "
                         "kernel.kptr_restrict to 0 or 1",
                         kallsyms_path);

    keep_best_aliases(symbols->entries);
    return g_steal_pointer(&symbols);
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
    g_array_unref(symbols->entries);
    g_array_unref(symbols->modules);
    g_string_free(symbols->names, TRUE);
    g_free(symbols);
}

static bool holds(struct extent extent, uint64_t address)
{
    return address >= extent.start && address < extent.end;
}

/* kallsyms gives no sizes, so a function ends at the next symbol or at the end of its owner's code.
 * `next` is NULL after the last symbol. Returns the function's start if its end is unknown. */
static uint64_t function_end(const struct kernel_symbols *symbols, const struct entry *entry,
                             const struct entry *next)
{
    uint64_t end = next ? next->start : UINT64_MAX;
    if (entry->owner == OWNER_CORE) {
        if (holds(symbols->text, entry->start))
            return MIN(end, symbols->text.end);
        return holds(symbols->init_text, entry->start) ? MIN(end, symbols->init_text.end)
                                                       : entry->start;
    }

    /* Outside a module's listed extent, a function is taken to end with its page, since code is
     * allocated in whole pages. Code of an unknown owner gets no size: it may be a BPF program, and
     * those share pages. */
    uint64_t page_end = (entry->start | (PAGE_BYTES - 1)) + 1;
    if (entry->owner == OWNER_UNKNOWN)
        return entry->start;
    struct extent module = g_array_index(symbols->modules, struct extent, entry->owner - 1);
    return holds(module, entry->start) ? MIN(end, module.end) : MIN(end, page_end);
}

bool kernel_symbols_find(const struct kernel_symbols *symbols, uint64_t address,
                         struct kernel_symbol *symbol)
{
    const struct entry *entries = (const struct entry *)symbols->entries->data;
    size_t low = LOWER_BOUND(i, symbols->entries->len, entries[i].start <= address);
    if (low == 0 || !entries[low - 1].name)
        return false;

    const struct entry *entry = &entries[low - 1];
    uint64_t end = function_end(symbols, entry, low < symbols->entries->len ? entry + 1 : NULL);
    if (address >= end)
        return false;
    *symbol = (struct kernel_symbol){.name = symbols->names->str + entry->name,
                                     .start = entry->start,
                                     .size = end - entry->start};
    return true;
}

bool kernel_symbols_is_core(const struct kernel_symbols *symbols, uint64_t address)
{
    return holds(symbols->text, address);
}
