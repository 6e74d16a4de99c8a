#include "client/push/cursor.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "common/clock.h"
#include "common/error.h"

#define GROUP "cursor"
#define CURSOR_VERSION 1
#define CURSOR_MAX_BYTES 16384

struct cursor {
    char *path;
    char *boot_id;
    int lock_fd;
    struct position position;
};

/* Locks a separate file, because each save replaces the cursor file, which would lose a lock on
 * it. */
static bool lock(struct cursor *cursor, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(cursor->path);
    g_autofree char *path = g_strconcat(cursor->path, ".lock", NULL);
    if (g_mkdir_with_parents(folder, 0700) == 0)
        cursor->lock_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (cursor->lock_fd < 0)
        return error_from_errno(error, "give --cursor a writable file: cannot open %s", path);
    return flock(cursor->lock_fd, LOCK_EX | LOCK_NB) == 0 ||
           error_set(error, ERROR_FAILED, "another push is using %s: stop it, or give --cursor",
                     cursor->path);
}

static bool read_number(GKeyFile *file, const char *key, int64_t *number)
{
    g_autofree char *text = g_key_file_get_value(file, GROUP, key, NULL);
    return text && g_ascii_string_to_signed(g_strstrip(text), 10, 0, INT64_MAX / 4, number, NULL);
}

static bool read_done(GKeyFile *file, struct position *position)
{
    int64_t done = 0;
    if (!read_number(file, "done", &done))
        return false;
    position->done = done;
    gsize count = 0;
    g_autofree int *numbers = g_key_file_get_integer_list(file, GROUP, "also_done", &count, NULL);
    for (gsize i = 0; i < count; i++) {
        if (numbers[i] <= done || numbers[i] >= done + AHEAD_MAX)
            return false;
        position_set_done(position, numbers[i]);
    }
    return count || !g_key_file_has_key(file, GROUP, "also_done", NULL);
}

static void write_done(GKeyFile *file, const struct position *position)
{
    g_key_file_set_uint64(file, GROUP, "done", position->done);
    int numbers[AHEAD_MAX];
    size_t count = 0;
    for (uint64_t number = position->done; number < position->done + AHEAD_MAX; number++)
        if (position_is_done(position, number))
            numbers[count++] = (int)number;
    if (count)
        g_key_file_set_integer_list(file, GROUP, "also_done", numbers, count);
}

static bool load(struct cursor *cursor, const struct stat *status, GError **error)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    struct position *position = &cursor->position;
    int64_t version = 0;
    if (!S_ISREG(status->st_mode) || status->st_size > CURSOR_MAX_BYTES ||
        !g_key_file_load_from_file(file, cursor->path, G_KEY_FILE_NONE, NULL) ||
        !read_number(file, "version", &version) || version != CURSOR_VERSION ||
        !read_number(file, "since_ns", &position->since_ns) || !position->since_ns ||
        !read_number(file, "until_ns", &position->until_ns) ||
        !read_number(file, "epoch_ns", &position->epoch_ns) || !read_done(file, position))
        return error_set(error, ERROR_DAMAGED,
                         "%s is not a cursor that this release can read: remove it, and use "
                         "--since to say where to resume",
                         cursor->path);

    /* After a reboot, nothing of the new boot has been sent. If the earlier boot's clock ran ahead,
     * the saved position may lie after the new boot's start, so move it back to that start. */
    g_autofree char *boot_id = g_key_file_get_value(file, GROUP, "boot_id", NULL);
    if (!boot_id || strcmp(g_strstrip(boot_id), cursor->boot_id) != 0) {
        position->epoch_ns = clock_epoch_ns();
        if (position->since_ns > position->epoch_ns)
            *position = (struct position){position->epoch_ns, .epoch_ns = position->epoch_ns};
    }
    return true;
}

struct cursor *cursor_open(const char *path, int64_t since_ns, GError **error)
{
    scoped(cursor) cursor = g_new0(struct cursor, 1);
    cursor->path = g_strdup(path);
    cursor->lock_fd = -1;
    if (!g_file_get_contents("/proc/sys/kernel/random/boot_id", &cursor->boot_id, NULL, error) ||
        !lock(cursor, error))
        return NULL;
    g_strstrip(cursor->boot_id);

    struct stat status;
    struct position start = {.since_ns = since_ns, .epoch_ns = clock_epoch_ns()};
    bool exists = stat(path, &status) == 0;
    if (exists ? !load(cursor, &status, error) : !cursor_save(cursor, start, error))
        return NULL;
    return g_steal_pointer(&cursor);
}

void cursor_free(struct cursor *cursor)
{
    if (!cursor)
        return;
    fd_close(&cursor->lock_fd);
    g_free(cursor->boot_id);
    g_free(cursor->path);
    g_free(cursor);
}

struct position cursor_position(const struct cursor *cursor)
{
    return cursor->position;
}

bool cursor_save(struct cursor *cursor, struct position position, GError **error)
{
    if (memcmp(&position, &cursor->position, sizeof position) == 0)
        return true;
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_key_file_set_int64(file, GROUP, "version", CURSOR_VERSION);
    g_key_file_set_int64(file, GROUP, "since_ns", position.since_ns);
    g_key_file_set_int64(file, GROUP, "until_ns", position.until_ns);
    write_done(file, &position);
    g_key_file_set_int64(file, GROUP, "epoch_ns", position.epoch_ns);
    g_key_file_set_value(file, GROUP, "boot_id", cursor->boot_id);
    g_autofree char *text = g_key_file_to_data(file, NULL, NULL);
    GFileSetContentsFlags flags = G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE;
    if (!g_file_set_contents_full(cursor->path, text, -1, flags, 0600, error)) {
        g_prefix_error(error, "cannot save the cursor: ");
        return false;
    }
    cursor->position = position;
    return true;
}

bool position_is_done(const struct position *position, uint64_t number)
{
    return number < position->done || position->is_done_ahead[number % AHEAD_MAX];
}

void position_set_done(struct position *position, uint64_t number)
{
    position->is_done_ahead[number % AHEAD_MAX] = true;
    while (position->is_done_ahead[position->done % AHEAD_MAX])
        position->is_done_ahead[position->done++ % AHEAD_MAX] = false;
}

void position_follow_clock(struct position *position)
{
    int64_t step_ns = clock_epoch_ns() - position->epoch_ns;
    /* A difference this small is only the jitter of reading two clocks. */
    if (llabs(step_ns) <= NS_PER_MS)
        return;
    if (position->since_ns >= position->epoch_ns) {
        position->since_ns += step_ns;
        position->until_ns += position->until_ns ? step_ns : 0;
    }
    position->epoch_ns += step_ns;
}
