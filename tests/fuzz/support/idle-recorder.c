#include "tests/fuzz/support/idle-recorder.h"

#include <string.h>

#include "common/clock.h"
#include "common/error.h"
#include "common/mark-ring.h"

void recorder_subscribe(struct recorder *recorder, const struct subscriber *subscriber,
                        void *context)
{
    recorder->subscriber = subscriber;
    recorder->context = context;
}

void recorder_unsubscribe(struct recorder *recorder, void *)
{
    recorder->subscriber = NULL;
}

int64_t recorder_read_rings(struct recorder *)
{
    return clock_boot_ns();
}

bool recorder_resolve_until(struct recorder *recorder, int64_t, bool)
{
    return !recorder->waiting;
}

struct dictionary *recorder_list_pending(struct recorder *recorder, struct batch *out)
{
    if (recorder->waiting)
        g_array_append_vals(out->samples, recorder->waiting->data, recorder->waiting->len);
    return recorder->dictionary;
}

void recorder_flush(struct recorder *)
{
}

const struct process_table *recorder_processes(const struct recorder *recorder)
{
    return recorder->processes;
}

bool recorder_prepare_tracing(struct recorder *, GError **)
{
    return true;
}

int64_t recorder_close_traced(struct recorder *recorder, int64_t until_ns)
{
    return recorder->has_unread_waits ? 0 : until_ns;
}

int64_t recorder_sweep(struct recorder *recorder, bool cuts)
{
    recorder->cut_count += cuts;
    return clock_boot_ns();
}

void recorder_set_sweep_readers(struct recorder *recorder, bool has_readers)
{
    recorder->has_sweep_readers = has_readers;
}

void recorder_follow(struct recorder *recorder, const struct followed_process *, size_t count, bool)
{
    recorder->followed_count = count;
}

int64_t recorder_mark(struct recorder *, const char *name, uint32_t)
{
    g_assert_true(*name && strlen(name) <= MARK_NAME_MAX_BYTES);
    return clock_boot_ns();
}

void recorder_set_suspended(struct recorder *recorder, bool suspended)
{
    g_assert_true(suspended != recorder->suspension.is_on);
    recorder->suspension.is_on = suspended;
}

struct recorder_state recorder_state(const struct recorder *recorder)
{
    return (struct recorder_state){.suspension = recorder->suspension,
                                   .sampler = {.base_hz = 99, .clock_hz = 99, .cpu_count = 1}};
}
