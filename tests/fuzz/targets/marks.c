/* Fuzzes the daemon's reading of a mark ring, which is written by libprofd's code and corrupted
 * between reads. It checks that every entry is within its limits and not in the future, that an
 * uncorrupted ring loses no mark without counting it, and that the user's account is refunded. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "client/libprofd/ring-writer.h"
#include "common/scoped.h"
#include "daemon/marks/mark-buffer.h"
#include "tests/fuzz/support/target.h"

/* Only the header and this many cells are corrupted, so that each input runs quickly. */
#define NEAR_CELLS 256
/* A step of this length fills the ring. That is slow, so it must not come up by chance. */
#define FLOOD_LENGTH 0x600df10d
#define FLOODS_MAX 2

enum action {
    ACTION_WRITE,
    ACTION_READ,
    ACTION_STORE,
    ACTION_SPILL,
    /* The remaining actions corrupt the ring; the library never does them. */
    ACTION_SET_TAG,
    ACTION_SET_HEADER,
    ACTION_SKIP_CELLS,
    ACTION_COUNT,
};

struct step {
    uint8_t action;
    uint8_t kind;
    uint8_t tid;
    uint8_t depth;
    uint32_t length;
    uint64_t value; /* for a record, its age in nanoseconds */
};

struct session {
    struct mark_ring *ring;
    struct ring_reader *reader;
    struct mark_buffer *buffer;
    bool is_corrupted;
    unsigned floods;
    uint64_t marks_written;
    uint64_t marks_read;
    uint64_t lost;
};

static void write_record(struct session *session, struct step step)
{
    char name[MARK_NAME_MAX_BYTES];
    memset(name, 'a' + step.tid % 26, sizeof name);
    struct record record = {
        .kind = MARK_MOMENT + step.kind % (MARK_THREAD_EXIT - MARK_MOMENT + 1),
        .tid = step.tid,
        .time_ns = (int64_t)(FUZZ_BOOT_NS - step.value),
        .depth = step.depth % MARK_REGION_MAX_DEPTH,
        .length = step.length % (MARK_NAME_MAX_BYTES + 1),
        .name = name,
    };
    bool is_flood = step.length == FLOOD_LENGTH && session->floods++ < FLOODS_MAX;
    do
        session->marks_written += record.kind == MARK_MOMENT;
    while (ring_write(session->ring, record) && is_flood &&
           session->ring->head % MARK_RING_CELLS < MARK_RING_CELLS - NEAR_CELLS / 16);
}

static void read_ring(struct session *session, struct step step)
{
    mark_buffer_read(session->buffer, session->reader);
    session->lost += ring_reader_take_lost(session->reader, false);
    int64_t time_ns = FUZZ_BOOT_NS - step.length;
    int64_t change_ns = mark_buffer_next_change_ns(session->buffer, step.tid, time_ns);
    g_assert_cmpint(change_ns, >, time_ns);
    g_assert_true(
        mark_buffer_is_suspended(session->buffer, step.tid, time_ns) ==
        mark_buffer_is_suspended(session->buffer, step.tid, MIN(change_ns - 1, FUZZ_BOOT_NS)));
}

static void store_entries(struct session *session, struct step step)
{
    const GArray *entries = mark_buffer_entries(session->buffer);
    for (guint i = 0; i < entries->len; i++) {
        const struct mark_buffer_entry *entry =
            &g_array_index(entries, struct mark_buffer_entry, i);
        g_assert_true(*entry->name && strlen(entry->name) <= MARK_NAME_MAX_BYTES);
        g_assert_true(entry->time_ns > 0 && entry->duration_ns >= 0);
        g_assert_cmpint(entry->time_ns + entry->duration_ns, <=, FUZZ_BOOT_NS);
        session->marks_read += entry->kind == EVENT_MARK;
    }
    int64_t time_ns = FUZZ_BOOT_NS - step.length;
    bool was_suspended = mark_buffer_is_suspended(session->buffer, step.tid, time_ns);
    session->lost += mark_buffer_reset(session->buffer, time_ns);
    g_assert_true(mark_buffer_is_suspended(session->buffer, step.tid, time_ns) == was_suspended);
}

static void take_step(struct session *session, struct step step)
{
    struct mark_ring *ring = session->ring;
    enum action action = step.action % ACTION_COUNT;
    session->is_corrupted |= action >= ACTION_SET_TAG;
    switch (action) {
    case ACTION_WRITE:
        write_record(session, step);
        break;
    case ACTION_READ:
        read_ring(session, step);
        break;
    case ACTION_STORE:
        store_entries(session, step);
        break;
    case ACTION_SPILL:
        ring_spill(ring, step.tid ? &ring->thread_spills[step.tid] : &ring->process_spill, step.tid,
                   mark_change((int64_t)(FUZZ_BOOT_NS - step.value), step.kind & 1));
        break;
    case ACTION_SET_TAG:
        ring->cells[step.value % NEAR_CELLS].tag = step.length;
        break;
    case ACTION_SET_HEADER:
        memcpy((char *)ring + step.kind % offsetof(struct mark_ring, thread_spills), &step.value,
               sizeof step.value);
        break;
    default:
        ring->head += step.depth;
    }
}

static void run(struct input input)
{
    scoped_fd int fd = memory_file("", 0);
    g_assert_no_errno(ftruncate(fd, sizeof(struct mark_ring)));
    g_assert_no_errno(fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK));
    struct mark_ring *ring = mmap(NULL, sizeof *ring, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    g_assert_true(ring != MAP_FAILED);
    ring->version = MARK_RING_VERSION;
    ring->created_ns = TAKE(&input, int64_t);
    ring->clock_offset_ns = TAKE(&input, int64_t);

    struct mark_account user = {.quota = {1000000, 100, 10}, .history_credit = 200};
    struct session session = {ring, ring_reader_new(fd, NULL), .buffer = mark_buffer_new(&user)};
    g_assert_nonnull(session.reader);
    while (input.size)
        take_step(&session, TAKE(&input, struct step));
    /* The daemon would read the cells that the quota left unread a second later. */
    user.quota.cells = INT32_MAX;
    mark_buffer_refill_quota(session.buffer);
    read_ring(&session, (struct step){0});
    store_entries(&session, (struct step){0});
    if (!session.is_corrupted) {
        g_assert_cmpuint(session.marks_read, <=, session.marks_written);
        g_assert_cmpuint(session.marks_read + session.lost, >=, session.marks_written);
    }

    mark_buffer_free(session.buffer);
    g_assert_true(!user.buffers && !user.open_regions && !user.threads && user.history_credit >= 0);
    ring_reader_free(session.reader);
    munmap(ring, sizeof *ring);
}

static void seed(GPtrArray *seeds)
{
    for (unsigned last = ACTION_READ; last < ACTION_COUNT; last++) {
        GByteArray *steps = seed_add(seeds, (int64_t[2]){0}, 2 * sizeof(int64_t));
        for (int kind = 0; kind <= MARK_THREAD_EXIT - MARK_MOMENT; kind++) {
            struct step step = {ACTION_WRITE, kind, 1, 0, 20, 100 - kind};
            g_byte_array_append(steps, (const uint8_t *)&step, sizeof step);
        }
        struct step step = {last, 128, 1, 3, 96, 2};
        g_byte_array_append(steps, (const uint8_t *)&step, sizeof step);
    }
}

const struct target target = {.run = run, .seed = seed};
