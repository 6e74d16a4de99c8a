#include "daemon/marks/ring-reader.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/error.h"

/* A hole is a cell that has been reserved and not yet written. */
#define HOLES_MAX 4096
/* The longest that a ring may wait to be accepted, or that a thread may take to finish a record.
 * Earlier timestamps are clamped. */
#define LATENESS_MAX_NS (60 * NS_PER_S)
/* Counts from the program are clamped to this, so that sums cannot overflow. */
#define COUNT_MAX (UINT64_C(1) << 30)

struct ring_reader {
    struct mark_ring *ring;
    uint64_t clock_offset_ns;
    int64_t created_ns;
    int64_t earliest_ns;
    int64_t latest_ns;
    uint64_t position;
    GArray *holes; /* uint64_t positions, oldest first */
    uint64_t dropped;
    uint64_t spilled;
    uint64_t *seen_spills; /* last value of each thread's slot, then the process's; or NULL */
    uint64_t lost;
};

/* The daemon would get SIGBUS if it touched a file that has shrunk, or a huge page that cannot be
 * allocated. */
static bool is_sealed_memory(int fd)
{
    int seals = fcntl(fd, F_GET_SEALS);
    struct statfs system;
    return seals >= 0 && seals & F_SEAL_SHRINK && fstatfs(fd, &system) == 0 &&
           system.f_type == TMPFS_MAGIC;
}

/* Checks the version before the size, because another version may have another size. */
static bool check_ring(int fd, GError **error)
{
    uint64_t version = 0;
    struct stat file;
    bool has_version =
        is_sealed_memory(fd) && pread(fd, &version, sizeof version, 0) == sizeof version;
    if (has_version && version != MARK_RING_VERSION)
        return error_set(error, ERROR_FAILED, "its version is unknown: upgrade profd");
    if (!has_version || fstat(fd, &file) < 0 || file.st_size != sizeof(struct mark_ring))
        return error_set(error, ERROR_FAILED, "it is not a sealed memfd of the right size");
    return true;
}

static int64_t daemon_time_ns(const struct ring_reader *reader, uint64_t program_time_ns)
{
    int64_t time_ns = (int64_t)(program_time_ns - reader->clock_offset_ns);
    return CLAMP(time_ns, reader->earliest_ns, reader->latest_ns);
}

struct ring_reader *ring_reader_new(int fd, GError **error)
{
    if (!check_ring(fd, error))
        return NULL;
    struct mark_ring *ring = mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (ring == MAP_FAILED)
        return error_from_errno(error, "cannot map it");
    madvise(ring, sizeof *ring, MADV_DONTFORK);

    struct ring_reader *reader = g_new0(struct ring_reader, 1);
    reader->ring = ring;
    reader->holes = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    reader->clock_offset_ns = ring->clock_offset_ns;
    reader->latest_ns = clock_boot_ns();
    reader->earliest_ns = MAX(reader->latest_ns - LATENESS_MAX_NS, 1);
    reader->earliest_ns = reader->created_ns = daemon_time_ns(reader, ring->created_ns);
    return reader;
}

void ring_reader_free(struct ring_reader *reader)
{
    reader->ring->expires_ns = 0;
    munmap(reader->ring, sizeof *reader->ring);
    g_array_unref(reader->holes);
    g_free(reader->seen_spills);
    g_free(reader);
}

int64_t ring_reader_created_ns(const struct ring_reader *reader)
{
    return reader->created_ns;
}

uint64_t ring_reader_unread_before(const struct ring_reader *reader)
{
    uint64_t count = *(volatile uint64_t *)&reader->ring->unread_before;
    return MIN(count, COUNT_MAX);
}

/* Returns false if the cell is a hole. */
static bool read_cell(struct ring_reader *reader, uint64_t position, mark_handler *handler,
                      void *context)
{
    const struct mark_cell *cells = reader->ring->cells;
    const struct mark_cell *cell = &cells[position % MARK_RING_CELLS];
    uint32_t tag = cell->tag;
    uint32_t kind = mark_tag_kind(tag, position);
    if (kind == MARK_NONE || kind == MARK_TEXT || kind >= MARK_FIRST_OPTIONAL_KIND)
        return kind != MARK_NONE;
    uint32_t length = tag >> 8 & 0xff;
    uint32_t depth = tag >> 16 & 0xff;
    if (kind > MARK_THREAD_EXIT || length > MARK_NAME_MAX_BYTES || depth >= MARK_REGION_MAX_DEPTH) {
        reader->lost++;
        return true;
    }

    struct mark_record record = {kind, cell->tid, depth, daemon_time_ns(reader, cell->time_ns), ""};
    for (uint32_t done = 0; done < length; done += MARK_CELL_TEXT_BYTES)
        memcpy(record.name + done, cells[++position % MARK_RING_CELLS].text,
               MIN(length - done, MARK_CELL_TEXT_BYTES));
    handler(context, &record);
    return true;
}

/* Reads the holes that have been filled. A hole that is half a ring behind counts as lost, so that
 * a writer that never finishes cannot block the ring. */
static void revisit_holes(struct ring_reader *reader, mark_handler *handler, void *context)
{
    uint64_t *holes = (void *)reader->holes->data;
    size_t kept = 0;
    for (size_t i = 0; i < reader->holes->len; i++) {
        if (read_cell(reader, holes[i], handler, context))
            continue;
        if (reader->position - holes[i] < MARK_RING_CELLS / 2)
            holes[kept++] = holes[i];
        else
            reader->lost++;
    }
    g_array_set_size(reader->holes, kept);
}

/* Reports each value of a spill slot only once. Otherwise an old suspend could take effect
 * again after the mark buffer has dropped the resume that ended it. */
static void read_spill(const struct ring_reader *reader, const struct mark_spill *spill,
                       uint64_t *seen, enum mark_kind suspend, mark_handler *handler, void *context)
{
    uint64_t change = spill->change;
    if (change == *seen)
        return;
    *seen = change;
    struct mark_record record = {
        .kind = change & 1 ? suspend : suspend + 1,
        .tid = spill->tid,
        .time_ns = daemon_time_ns(reader, change >> 1),
    };
    handler(context, &record);
}

static uint32_t read_spills(struct ring_reader *reader, mark_handler *handler, void *context)
{
    struct mark_ring *ring = reader->ring;
    uint64_t spilled = ring->spilled;
    if (spilled == reader->spilled)
        return 0;
    reader->spilled = spilled;
    if (!reader->seen_spills)
        reader->seen_spills = g_new0(uint64_t, MARK_RING_THREADS + 1);
    uint64_t *seen = reader->seen_spills;
    read_spill(reader, &ring->process_spill, &seen[MARK_RING_THREADS], MARK_PROCESS_SUSPEND,
               handler, context);
    for (size_t i = 0; i < MARK_RING_THREADS; i++)
        read_spill(reader, &ring->thread_spills[i], &seen[i], MARK_THREAD_SUSPEND, handler,
                   context);
    return MARK_RING_THREADS;
}

static uint64_t count_unread(const struct ring_reader *reader)
{
    uint64_t count = reader->ring->head - reader->position;
    return count <= MARK_RING_CELLS ? count : 0;
}

uint32_t ring_reader_read(struct ring_reader *reader, uint32_t max_cells, mark_handler *handler,
                          void *context)
{
    /* Load `head` before revisiting the holes. Otherwise a thread could fill its hole and write
     * another record in between, and the later record would be read first. */
    uint64_t count = count_unread(reader);
    count = MIN(count, max_cells);
    reader->earliest_ns = MAX(reader->earliest_ns, reader->latest_ns - LATENESS_MAX_NS);
    reader->latest_ns = clock_boot_ns();
    reader->ring->expires_ns =
        (int64_t)(reader->clock_offset_ns + reader->latest_ns + MARK_RING_LEASE_NS);

    uint32_t revisited = reader->holes->len;
    revisit_holes(reader, handler, context);
    /* Stop at HOLES_MAX. Reading on would allocate pages that the program never wrote, and the
     * daemon would be charged for them. */
    uint32_t taken = 0;
    for (; taken < count && reader->holes->len < HOLES_MAX; taken++, reader->position++)
        if (!read_cell(reader, reader->position, handler, context))
            g_array_append_val(reader->holes, reader->position);
    reader->ring->tail =
        reader->holes->len ? g_array_index(reader->holes, uint64_t, 0) : reader->position;
    reader->latest_ns = clock_boot_ns();
    return revisited + taken + read_spills(reader, handler, context);
}

uint64_t ring_reader_take_lost(struct ring_reader *reader, bool is_last)
{
    uint64_t dropped = reader->ring->dropped;
    uint64_t lost = reader->lost + MIN(dropped - reader->dropped, COUNT_MAX);
    reader->dropped = dropped;
    reader->lost = 0;
    /* A typical record takes two cells. */
    return lost + (is_last ? (count_unread(reader) + 1) / 2 : 0);
}
