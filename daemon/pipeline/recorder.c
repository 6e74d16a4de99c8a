#include "daemon/pipeline/recorder.h"

#include <malloc.h>

#include "common/clock.h"
#include "daemon/os/timer.h"
#include "daemon/pipeline/segment-policy.h"

/* This is under a second, so that a sample that is still pending at one flush is stored by the
 * next, within two seconds of its tick. It varies, or else every sweep would find a periodic thread
 * in the same wait. */
#define FLUSH_INTERVAL_MIN_US 820000
#define FLUSH_INTERVAL_MAX_US 980000
G_STATIC_ASSERT(FLUSH_INTERVAL_MAX_US *NS_PER_US <= SWEEP_INTERVAL_MAX_NS);
/* However long a flush takes, work of a lower priority gets this much time before the next. */
#define FLUSH_PAUSE_MIN_US 100000
#define STOP_WAIT_NS (2 * NS_PER_S)

struct subscription {
    const struct subscriber *subscriber;
    void *context;
};

struct recorder {
    sd_event *loop;
    sd_event_source *flush_timer;
    sd_event_source *new_client_timer;
    struct pipeline_layers layers;
    struct pipeline *pipeline;
    struct sampling_control *control;
    struct segment_policy segment;
    GArray *subscriptions;
    bool has_sweep_readers;
};

static const struct subscription *subscription_at(const struct recorder *recorder, size_t index)
{
    return &g_array_index(recorder->subscriptions, struct subscription, index);
}

void recorder_subscribe(struct recorder *recorder, const struct subscriber *subscriber,
                        void *context)
{
    g_array_append_vals(recorder->subscriptions, &(struct subscription){subscriber, context}, 1);
}

void recorder_unsubscribe(struct recorder *recorder, void *context)
{
    for (size_t i = recorder->subscriptions->len; i-- > 0;)
        if (subscription_at(recorder, i)->context == context)
            g_array_remove_index(recorder->subscriptions, i);
}

int64_t recorder_read_rings(struct recorder *recorder)
{
    return sampling_control_read_rings(recorder->control);
}

void recorder_flush(struct recorder *recorder)
{
    int64_t until_ns = sampling_control_report(recorder->control);
    struct batch_update update = pipeline_finish_batch(recorder->pipeline, until_ns);
    recorder->segment.samples += update.batch->samples->len;
    recorder->segment.events += update.batch->events->len;
    for (size_t i = 0; i < recorder->subscriptions->len; i++) {
        const struct subscription *each = subscription_at(recorder, i);
        each->subscriber->on_batch(each->context, &update);
    }
}

/* A suspend or resume is soon forgotten, so that program's waits cannot be left to add up. */
static void cut_swept(struct recorder *recorder, enum sweep_cut cut)
{
    struct sampler *sampler = sampling_control_sampler(recorder->control);
    g_autoptr(GHashTable) pids = mark_clients_list_suspending(recorder->layers.mark_clients);
    if (sampler)
        sampler_cut_swept(sampler, cut, pids);
}

/* Each segment gets its own time's waits, so that it can be read or deleted alone. */
static void end_segment(struct recorder *recorder)
{
    cut_swept(recorder, CUT_ALL);
    recorder_flush(recorder);
    const struct dictionary *dictionary =
        interner_dictionary(pipeline_interner(recorder->pipeline));
    for (size_t i = 0; i < recorder->subscriptions->len; i++) {
        const struct subscription *each = subscription_at(recorder, i);
        if (each->subscriber->on_dictionary_end)
            each->subscriber->on_dictionary_end(each->context, dictionary);
    }
    pipeline_start_dictionary(recorder->pipeline);
    recorder->segment =
        (struct segment_policy){.since_ns = sampling_control_read_until_ns(recorder->control)};
    malloc_trim(0);
}

static void end_segment_if_due(struct recorder *recorder)
{
    enum segment_action action =
        segment_policy_action(&recorder->segment, pipeline_interner(recorder->pipeline),
                              sampling_control_read_until_ns(recorder->control));
    if (action == SEGMENT_END) {
        end_segment(recorder);
    } else if (action == SEGMENT_AWAIT_NAMES) {
        symbolizer_hurry_symbols(recorder->layers.symbolizer);
        runtimes_symbolize(recorder->layers.runtimes, true);
    }
}

static void on_lookups_finished(void *context)
{
    struct recorder *recorder = context;
    interner_take_names(pipeline_interner(recorder->pipeline));
    /* Try to end the segment before resuming samples. They add unnamed locations, which would keep
     * the segment open. */
    end_segment_if_due(recorder);
    pipeline_resume(recorder->pipeline);
}

static void on_named(void *context, const struct location *location)
{
    struct recorder *recorder = context;
    interner_take_late_name(pipeline_interner(recorder->pipeline), location);
}

static void read_soon(void *context, unsigned delay_ms)
{
    struct recorder *recorder = context;
    sampling_control_read_soon(recorder->control, delay_ms);
}

static void read_rings(void *recorder)
{
    recorder_read_rings(recorder);
}

static void on_proc_read(void *context)
{
    struct recorder *recorder = context;
    recorder_read_rings(recorder);
    process_table_apply_reads(recorder->layers.processes);
    pipeline_resume(recorder->pipeline);
}

/* A libprofd client must be matched to its process before that process execs or ends. */
static int on_new_client_timer(sd_event_source *, uint64_t, void *context)
{
    struct recorder *recorder = context;
    mark_clients_match(recorder->layers.mark_clients, recorder_read_rings(recorder));
    return 0;
}

static void on_client_added(void *context)
{
    struct recorder *recorder = context;
    timer_arm(recorder->new_client_timer, 0);
}

/* The work that each layer does once a second. */
static void tidy(struct recorder *recorder, int64_t now_ns)
{
    struct sampler *sampler = sampling_control_sampler(recorder->control);
    g_autoptr(GArray) forgotten = process_table_sweep(recorder->layers.processes, now_ns);
    for (size_t i = 0; i < forgotten->len; i++) {
        sampler_drop_rate(sampler, g_array_index(forgotten, uint32_t, i));
        pipeline_forget_process(recorder->pipeline, g_array_index(forgotten, uint32_t, i));
    }
    size_t extra_bytes = 0;
    for (size_t i = 0; i < recorder->subscriptions->len; i++) {
        const struct subscription *each = subscription_at(recorder, i);
        if (each->subscriber->extra_memory_bytes)
            extra_bytes += each->subscriber->extra_memory_bytes(each->context);
    }
    symbolizer_sweep(recorder->layers.symbolizer, extra_bytes);
    runtimes_symbolize(recorder->layers.runtimes, false);
    runtimes_sweep(recorder->layers.runtimes, now_ns);
    /* This comes last because it restarts the sampling clocks. Work that always followed the
     * restart would end before the first tick, and never be sampled. */
    sampler_maintain(sampler);
}

static int on_flush_timer(sd_event_source *timer, uint64_t, void *context)
{
    struct recorder *recorder = context;
    int64_t now_ns = recorder_read_rings(recorder);
    sampler_sweep(sampling_control_sampler(recorder->control), false);
    cut_swept(recorder, recorder->has_sweep_readers ? CUT_FOR_READER : CUT_STALLS);
    recorder_flush(recorder);
    segment_policy_update(&recorder->segment, pipeline_interner(recorder->pipeline), now_ns);
    end_segment_if_due(recorder);
    tidy(recorder, now_ns);

    uint64_t woke_us = 0;
    sd_event_now(recorder->loop, CLOCK_MONOTONIC, &woke_us);
    uint64_t earliest_us = g_get_monotonic_time() + FLUSH_PAUSE_MIN_US;
    uint64_t next_us = woke_us + g_random_int_range(FLUSH_INTERVAL_MIN_US, FLUSH_INTERVAL_MAX_US);
    sd_event_source_set_time(timer, MAX(next_us, earliest_us));
    return sd_event_source_set_enabled(timer, SD_EVENT_ONESHOT);
}

struct recorder *recorder_new(sd_event *loop, struct sampler *sampler,
                              const struct pipeline_layers *layers)
{
    struct recorder *recorder = g_new(struct recorder, 1);
    *recorder = (struct recorder){
        .loop = loop,
        .flush_timer = timer_new(loop, on_flush_timer, recorder),
        .new_client_timer = timer_new(loop, on_new_client_timer, recorder),
        .layers = *layers,
        .pipeline = pipeline_new(layers),
        .subscriptions = g_array_new(FALSE, FALSE, sizeof(struct subscription)),
    };
    sd_event_source_set_priority(recorder->flush_timer, SD_EVENT_PRIORITY_IMPORTANT);
    timer_arm(recorder->flush_timer, FLUSH_INTERVAL_MIN_US / 1000);
    process_table_listen(layers->processes, on_proc_read, recorder);
    mark_clients_listen(layers->mark_clients, on_client_added, recorder);

    /* The rings are already open, so any change during this scan of /proc arrives afterwards as a
     * kernel event. */
    process_table_scan(layers->processes, clock_boot_ns());
    recorder->control = sampling_control_new(sampler, recorder->pipeline, layers->processes);
    symbolizer_listen(layers->symbolizer,
                      (struct symbolizer_listener){on_lookups_finished, read_soon, recorder,
                                                   on_named, read_rings});
    recorder->segment.since_ns = recorder_read_rings(recorder);
    return recorder;
}

void recorder_stop(struct recorder *recorder)
{
    int64_t now_ns = recorder_sweep(recorder, false);
    cut_swept(recorder, CUT_ALL);
    sd_event_source_set_enabled(recorder->flush_timer, SD_EVENT_OFF);
    runtimes_forget_sampler(recorder->layers.runtimes);
    sampling_control_stop(recorder->control);
    while (!recorder_resolve_until(recorder, INT64_MAX - 1, true) &&
           clock_boot_ns() < now_ns + STOP_WAIT_NS)
        sd_event_run(recorder->loop, 10000);
    pipeline_drop_pending(recorder->pipeline);
    end_segment(recorder);
}

void recorder_free(struct recorder *recorder)
{
    sd_event_source_disable_unref(recorder->flush_timer);
    sd_event_source_disable_unref(recorder->new_client_timer);
    sampling_control_free(recorder->control);
    pipeline_free(recorder->pipeline);
    g_array_unref(recorder->subscriptions);
    g_free(recorder);
}

bool recorder_resolve_until(struct recorder *recorder, int64_t until_ns, bool with_waits)
{
    if (pipeline_unresolved_since_ns(recorder->pipeline, with_waits) > until_ns)
        return true;
    symbolizer_hurry(recorder->layers.symbolizer);
    runtimes_symbolize(recorder->layers.runtimes, true);
    return false;
}

struct dictionary *recorder_list_pending(struct recorder *recorder, struct batch *out)
{
    pipeline_list_pending(recorder->pipeline, out);
    return interner_dictionary(pipeline_interner(recorder->pipeline));
}

const struct process_table *recorder_processes(const struct recorder *recorder)
{
    return recorder->layers.processes;
}

void recorder_follow(struct recorder *recorder, const struct followed_process *followed,
                     size_t count, bool describes)
{
    sampling_control_follow(recorder->control, followed, count, describes);
    if (count > 0 && describes)
        symbolizer_recheck_debug_files(recorder->layers.symbolizer);
}

bool recorder_prepare_tracing(struct recorder *recorder, GError **error)
{
    return sampler_start_tracing(sampling_control_sampler(recorder->control), error);
}

int64_t recorder_close_traced(struct recorder *recorder, int64_t until_ns)
{
    return sampler_flush_traced(sampling_control_sampler(recorder->control), until_ns)
               ? recorder_read_rings(recorder)
               : 0;
}

int64_t recorder_sweep(struct recorder *recorder, bool cuts)
{
    recorder_read_rings(recorder);
    sampler_sweep(sampling_control_sampler(recorder->control), true);
    if (cuts)
        cut_swept(recorder, CUT_FOR_READER);
    return recorder_read_rings(recorder);
}

void recorder_set_sweep_readers(struct recorder *recorder, bool has_readers)
{
    recorder->has_sweep_readers = has_readers;
}

int64_t recorder_mark(struct recorder *recorder, const char *name, uint32_t uid)
{
    struct dictionary *dictionary = interner_dictionary(pipeline_interner(recorder->pipeline));
    struct event mark = {
        .kind = EVENT_MARK,
        .time_ns = clock_boot_ns(),
        .value = uid,
        .name = dictionary_add_string(dictionary, name),
    };
    pipeline_add_event(recorder->pipeline, &mark);
    return mark.time_ns;
}

void recorder_set_suspended(struct recorder *recorder, bool suspended)
{
    sampling_control_set_suspended(recorder->control, suspended);
    recorder_flush(recorder);
}

struct recorder_state recorder_state(const struct recorder *recorder)
{
    struct symbolizer_usage workers = symbolizer_usage(recorder->layers.symbolizer);
    runtimes_add_usage(recorder->layers.runtimes, &workers);
    return (struct recorder_state){
        .suspension = sampling_control_suspension(recorder->control),
        .sampler = sampler_state(sampling_control_sampler(recorder->control)),
        .counts = pipeline_counts(recorder->pipeline),
        .workers = workers,
    };
}
