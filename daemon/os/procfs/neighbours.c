#include "daemon/os/procfs/neighbours.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "daemon/os/procfs/process.h"

#define NEIGHBOURS_MAX 64
/* A linker leaves less than this between a file's segments, in all. */
#define GAPS_MAX_BYTES (8u << 20)

struct neighbour_search {
    GArray *mappings;
    guint first_open;   /* no file's data has been seen above the mappings from this index on */
    GHashTable *starts; /* inode -> the lowest address at which the file's start is mapped */
    unsigned count;
};

struct neighbour_search *neighbour_search_new(GArray *mappings)
{
    struct neighbour_search *search = g_new(struct neighbour_search, 1);
    *search = (struct neighbour_search){mappings, .starts = g_hash_table_new(NULL, NULL)};
    return search;
}

void neighbour_search_free(struct neighbour_search *search)
{
    g_hash_table_unref(search->starts);
    g_free(search);
}

static struct procfs_mapping *mapping_at(const struct neighbour_search *search, guint index)
{
    return &g_array_index(search->mappings, struct procfs_mapping, index);
}

static void set_neighbour(struct procfs_mapping *mapping, const struct procfs_mapping *neighbour)
{
    if (mapping->neighbour)
        g_free(mapping->neighbour->path);
    g_free(mapping->neighbour);
    mapping->neighbour = g_memdup2(neighbour, sizeof *neighbour);
    mapping->neighbour->path = g_strdup(neighbour->path);
}

void neighbour_search_add(struct neighbour_search *search, const struct procfs_mapping *mapping)
{
    if (!mapping->inode || mapping->is_shared)
        return;
    void *inode = GSIZE_TO_POINTER(mapping->inode);
    uint64_t file_start = GPOINTER_TO_SIZE(g_hash_table_lookup(search->starts, inode));
    if (!file_start && mapping->offset == 0) {
        if (g_hash_table_size(search->starts) < PROCFS_MAPPINGS_MAX)
            g_hash_table_insert(search->starts, inode, GSIZE_TO_POINTER(mapping->start));
        return;
    }
    if (mapping->is_executable)
        return;
    for (; search->first_open < search->mappings->len; search->first_open++) {
        struct procfs_mapping *code = mapping_at(search, search->first_open);
        if (code->inode != mapping->inode && !g_str_equal(code->path, "[vdso]") &&
            code->start > file_start &&
            code->start + mapping->offset + GAPS_MAX_BYTES >= mapping->start &&
            search->count++ < NEIGHBOURS_MAX)
            set_neighbour(code, mapping);
    }
}

/* Describes the program's file as if it were mapped from its start, where its code begins. */
static bool find_program(uint32_t tid, uint64_t code_start, struct procfs_mapping *program)
{
    g_autofree char *link = procfs_path(tid, "exe");
    struct statx status;
    /* It does not ask the file system, which may be hung. */
    if (statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_INO, &status) < 0)
        return false;
    uint64_t start = code_start - code_start % getpagesize();
    *program = (struct procfs_mapping){
        .start = start,
        .end = start + getpagesize(),
        .device = makedev(status.stx_dev_major, status.stx_dev_minor),
        .inode = status.stx_ino,
        .path = g_file_read_link(link, NULL),
    };
    return program->path;
}

/* This finds the program even if its data has been moved too. */
void neighbour_search_add_program(struct neighbour_search *search, uint32_t tid)
{
    struct procfs_origin origin;
    struct procfs_mapping program;
    if (!procfs_read_origin(tid, 0, &origin) || !find_program(tid, origin.code_start, &program))
        return;
    for (guint i = 0, count = 0; i < search->mappings->len && count < NEIGHBOURS_MAX; i++) {
        struct procfs_mapping *code = mapping_at(search, i);
        if (code->start < origin.code_end && code->end > origin.code_start &&
            !g_str_equal(code->path, program.path) &&
            !(code->neighbour && g_str_equal(code->neighbour->path, program.path))) {
            set_neighbour(code, &program);
            count++;
        }
    }
    g_free(program.path);
}
