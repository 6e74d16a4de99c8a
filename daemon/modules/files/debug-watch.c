#include "daemon/modules/files/debug-watch.h"

#include "daemon/modules/file-id.h"
#include "daemon/modules/files/mapped-file.h"
#include "daemon/modules/files/opened-file.h"

/* A module asks by build-id and by link, for its debug file and for the one from dwz. */
#define SEARCHES_MAX 16
/* A check is due after CHECK_NS, and starts once the module has had BUSY_FRAMES more frames. So the
 * stray samples of a quiet machine wake a thread only after QUIET_CHECK_NS. */
#define CHECK_NS (2 * NS_PER_S)
#define BUSY_FRAMES 32
#define QUIET_CHECK_NS (60 * NS_PER_S)
/* Rate limit on the checks for new processes, since nearly every one maps the C library. */
#define RUN_COST_NS (3 * NS_PER_S)
#define RUNS_BURST_NS (4 * RUN_COST_NS)
/* Rate limit on new debug files, each of which makes the workers read the module again. */
#define RENEWAL_COST_NS (30 * NS_PER_S)
#define RENEWALS_BURST_NS (7 * RENEWAL_COST_NS)
/* A file that changed this recently may be half written. Only an urgent check reports it. */
#define SETTLED_NS (500 * NS_PER_MS)
/* After a check that took this long, samples do not wait for the next. */
#define SLOW_NS (500 * NS_PER_MS)

struct watched_search {
    struct debug_search search;
    struct debug_candidates seen;
};

/* The data of a check's job. */
struct check {
    GArray *searches;
    struct file_mapper mapper;
    bool is_urgent;
    bool has_new_file;
};

static void watched_search_clear(void *pointer)
{
    struct watched_search *watched = pointer;
    g_free(watched->search.name);
    g_free(watched->search.module_path);
}

static void append_search(GArray **searches, struct watched_search watched)
{
    if (!*searches) {
        *searches = g_array_new(FALSE, FALSE, sizeof watched);
        g_array_set_clear_func(*searches, watched_search_clear);
    }
    watched.search.name = g_strdup(watched.search.name);
    watched.search.module_path = g_strdup(watched.search.module_path);
    g_array_append_val(*searches, watched);
}

void debug_watch_clear(struct debug_watch *watch)
{
    g_clear_pointer(&watch->searches, g_array_unref);
}

static struct watched_search *search_at(const struct debug_watch *watch, guint number)
{
    return &g_array_index(watch->searches, struct watched_search, number);
}

int debug_watch_add(struct debug_watch *watch, const struct debug_search *search)
{
    guint count = watch->searches ? watch->searches->len : 0;
    for (guint i = 0; i < count; i++) {
        const struct debug_search *known = &search_at(watch, i)->search;
        if (known->kind == search->kind && g_str_equal(known->name, search->name))
            return -1;
    }
    if (count >= SEARCHES_MAX || strlen(search->name) >= PATH_MAX)
        return -1;
    if (count == 0)
        watch->checked_ns = clock_boot_ns();
    append_search(&watch->searches, (struct watched_search){.search = *search});
    watch->unlisted_count++;
    return (int)count;
}

void debug_watch_set_seen(struct debug_watch *watch, int number,
                          const struct debug_candidates *seen)
{
    if (seen)
        search_at(watch, number)->seen = *seen;
    watch->unlisted_count--;
}

static bool was_seen(const struct debug_candidates *seen, uint64_t id)
{
    for (size_t i = 0; i < seen->count; i++)
        if (seen->files[i].id == id)
            return true;
    return false;
}

/* A file that has gone does not count. What was read from it is still true, and it may only be out
 * of reach because its container has ended. */
static void run_check(void *data)
{
    struct check *check = data;
    uint32_t task;
    scoped_fd int root = file_mapper_find_root(&check->mapper, &task);
    for (guint i = 0; i < check->searches->len; i++) {
        struct watched_search *watched = &g_array_index(check->searches, struct watched_search, i);
        watched->search.root_fd = root;
        struct debug_candidates now = debug_search_list(&watched->search);
        for (size_t n = 0; n < now.count; n++) {
            uint64_t age_ns = (uint64_t)clock_unix_ns() - (uint64_t)now.files[n].changed_ns;
            check->has_new_file |= (check->is_urgent || age_ns >= SETTLED_NS) &&
                                   !was_seen(&watched->seen, now.files[n].id);
        }
    }
}

static void finish_check(void *context, void *data)
{
    struct debug_watch *watch = context;
    const struct check *check = data;
    bool has_new_file = check && check->has_new_file;
    watch->running = CHECK_NOT_DUE;
    watch->was_slow = !check || clock_boot_ns() - watch->checked_ns > SLOW_NS;
    if (has_new_file)
        rate_limit_charge(&watch->renewals, RENEWAL_COST_NS);
    watch->checked(watch->owner, has_new_file);
}

static void free_check(void *data)
{
    struct check *check = data;
    g_array_unref(check->searches);
    g_free(check);
}

static const struct job_type check_job = {
    .run = run_check, .finish = finish_check, .free = free_check, .limit_s = OPEN_LIMIT_S};

static void make_due(struct debug_watch *watch, enum check_need need)
{
    if (watch->searches)
        watch->due = MAX(watch->due, need);
}

void debug_watch_note_time(struct debug_watch *watch, int64_t now_ns)
{
    if (now_ns - watch->checked_ns >= CHECK_NS)
        make_due(watch, CHECK_DUE);
    if (watch->due && now_ns - watch->checked_ns >= QUIET_CHECK_NS)
        watch->frame_count = BUSY_FRAMES;
}

void debug_watch_note_mapping(struct debug_watch *watch, int64_t mapped_ns)
{
    if (!watch->searches || mapped_ns <= watch->checked_ns || watch->due == CHECK_URGENT ||
        !rate_limit_allows(&watch->runs, RUNS_BURST_NS))
        return;
    rate_limit_charge(&watch->runs, RUN_COST_NS);
    make_due(watch, CHECK_URGENT);
}

void debug_watch_note_recording(struct debug_watch *watch)
{
    make_due(watch, CHECK_URGENT);
}

bool debug_watch_wants_frames(const struct debug_watch *watch)
{
    return watch->due || watch->running == CHECK_URGENT;
}

bool debug_watch_note_frame(struct debug_watch *watch, const struct file_mapper *mapper)
{
    if (!watch->due || watch->running || watch->unlisted_count ||
        (watch->due == CHECK_DUE && ++watch->frame_count < BUSY_FRAMES))
        return false;
    enum check_need need = watch->due;
    watch->due = CHECK_NOT_DUE;
    watch->frame_count = 0;
    watch->checked_ns = clock_boot_ns();
    if (!rate_limit_allows(&watch->renewals, RENEWALS_BURST_NS))
        return false;

    struct check *check = g_new(struct check, 1);
    *check = (struct check){.mapper = *mapper, .is_urgent = need == CHECK_URGENT};
    for (guint i = 0; i < watch->searches->len; i++)
        append_search(&check->searches, *search_at(watch, i));
    watch->running = need;
    blocking_pool_start(watch->pool, file_id_mix(watch->queue_key, mapper->uid), &check_job, check,
                        watch);
    return true;
}

bool debug_watch_holds_samples(const struct debug_watch *watch)
{
    return watch->running && MAX(watch->running, watch->due) == CHECK_URGENT && !watch->was_slow;
}
