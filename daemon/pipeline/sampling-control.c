#include "daemon/pipeline/sampling-control.h"

#include "common/compare.h"
#include "daemon/os/log.h"

struct sampling_control {
    struct sampler *sampler;
    struct pipeline *pipeline;
    struct process_table *processes;
    int64_t read_until_ns;

    GArray *followed; /* struct followed_process, by PID */
    bool lacks_waits; /* waits are wanted, but their BPF programs did not load */

    struct machine_suspension suspension;
    int64_t gap_reported_until_ns;
};

struct sampling_control *sampling_control_new(struct sampler *sampler, struct pipeline *pipeline,
                                              struct process_table *processes)
{
    struct sampling_control *control = g_new(struct sampling_control, 1);
    *control = (struct sampling_control){
        .sampler = sampler,
        .pipeline = pipeline,
        .processes = processes,
        .followed = g_array_new(FALSE, FALSE, sizeof(struct followed_process)),
    };
    sampler_start(sampler, pipeline_handle_event, pipeline);
    return control;
}

void sampling_control_stop(struct sampling_control *control)
{
    if (control->sampler)
        sampler_cut_traced(control->sampler, control->read_until_ns);
    g_clear_pointer(&control->sampler, sampler_free);
}

void sampling_control_free(struct sampling_control *control)
{
    sampling_control_stop(control);
    g_array_unref(control->followed);
    g_free(control);
}

int64_t sampling_control_read_rings(struct sampling_control *control)
{
    if (control->sampler)
        control->read_until_ns = sampler_drain(control->sampler);
    return control->read_until_ns;
}

void sampling_control_read_soon(struct sampling_control *control, unsigned delay_ms)
{
    if (control->sampler)
        sampler_drain_soon(control->sampler, delay_ms);
}

int64_t sampling_control_read_until_ns(const struct sampling_control *control)
{
    return control->read_until_ns;
}

/* While sampling is suspended, each batch gets an EVENT_GAP for its own time, so that history has
 * the gap even if the daemon is killed. */
static void report_gap(struct sampling_control *control)
{
    struct event gap = {
        .kind = EVENT_GAP,
        .cause = GAP_SUSPENDED,
        .time_ns = control->gap_reported_until_ns,
        .duration_ns = control->read_until_ns - control->gap_reported_until_ns,
    };
    if (control->suspension.is_on && gap.duration_ns > 0)
        pipeline_add_event(control->pipeline, &gap);
    control->gap_reported_until_ns = control->read_until_ns;
}

/* While the BPF programs for waits are wanted but not loaded, each batch gets a loss, so that the
 * losses cover the whole time without waits. */
static void report_missing_waits(struct sampling_control *control)
{
    struct kernel_event loss = {
        .kind = KERNEL_EVENT_LOSS,
        .loss = {PROFD__LOSS_CAUSE__LOSS_CAUSE_WAITS_UNREAD, 1},
    };
    if (control->lacks_waits)
        pipeline_handle_event(control->pipeline, &loss);
}

int64_t sampling_control_report(struct sampling_control *control)
{
    report_gap(control);
    report_missing_waits(control);
    if (control->sampler)
        sampler_cut_traced(control->sampler, control->read_until_ns);
    return control->read_until_ns;
}

static int compare_pids(const void *left, const void *right)
{
    return ORDER(((const struct followed_process *)left)->pid,
                 ((const struct followed_process *)right)->pid);
}

/* Adds what clients want for `identity`, which is the process of `rate` or one of its ancestors. */
static void add_wishes(struct process_rate *rate, const struct identity *identity, bool is_ancestor,
                       GArray *followed)
{
    guint first = 0;
    if (!g_array_binary_search(followed, &(struct followed_process){.pid = identity->pid},
                               compare_pids, &first))
        return;
    const struct followed_process *all = (const void *)followed->data;
    while (first && all[first - 1].pid == identity->pid)
        first--;
    for (guint i = first; i < followed->len && all[i].pid == identity->pid; i++) {
        if (all[i].start_ns != identity->start_ns || (is_ancestor && !all[i].children))
            continue;
        rate->frequency_hz = MAX(rate->frequency_hz, all[i].frequency_hz);
        rate->inherited |= all[i].children;
        rate->wall |= all[i].wall;
        rate->wall_inherited |= all[i].wall && all[i].children;
    }
}

static struct process_rate wanted_rate(const struct process *process, GArray *followed)
{
    struct process_rate rate = {.pid = process->identity->pid};
    for (const struct identity *each = process->identity; each; each = each->parent)
        add_wishes(&rate, each, each != process->identity, followed);
    return rate;
}

/* Brings the process table up to date, and then sets the rate of every process in it. */
static void apply_rates(struct sampling_control *control, bool describes_followed)
{
    sampling_control_read_rings(control);
    uint32_t base_hz = sampler_state(control->sampler).base_hz;
    g_autoptr(GPtrArray) all = process_table_list(control->processes);
    g_autoptr(GArray) rates = g_array_new(FALSE, FALSE, sizeof(struct process_rate));
    for (size_t i = 0; i < all->len; i++) {
        struct process *process = all->pdata[i];
        struct process_rate rate = wanted_rate(process, control->followed);
        bool is_followed = rate.frequency_hz && !process->exit_ns;
        /* A followed process is sampled at `base_hz` or more, so that a client cannot take samples
         * away from history. */
        rate.frequency_hz = is_followed ? MAX(rate.frequency_hz, base_hz) : 0;
        g_array_append_val(rates, rate);
        if (is_followed)
            process_table_watch(control->processes, process);
        if (is_followed && describes_followed)
            pipeline_describe_process(control->pipeline, process);
    }
    sampler_set_rates(control->sampler, (const void *)rates->data, rates->len);
}

/* Waits are timed only while someone asks for them and sampling is not suspended. Returns whether
 * they are timed from now on. */
static bool update_waits(struct sampling_control *control)
{
    bool are_wanted = false;
    for (size_t i = 0; i < control->followed->len && !control->suspension.is_on; i++)
        are_wanted |= g_array_index(control->followed, struct followed_process, i).wall;
    g_autoptr(GError) error = NULL;
    report_missing_waits(control);
    control->lacks_waits = are_wanted && !sampler_start_tracing(control->sampler, &error);
    if (control->lacks_waits)
        log_line(LOG_WARNING, "%s", error->message);
    else if (are_wanted)
        return true;
    sampler_cut_traced(control->sampler, control->read_until_ns);
    sampler_stop_tracing(control->sampler);
    return false;
}

void sampling_control_follow(struct sampling_control *control,
                             const struct followed_process *followed, size_t count, bool describes)
{
    g_array_append_vals(g_array_set_size(control->followed, 0), followed, count);
    g_array_sort(control->followed, compare_pids);
    sampling_control_read_rings(control);
    update_waits(control);
    /* Rates are applied twice, because a child that is forked during the first call inherits the
     * old rate. */
    apply_rates(control, false);
    apply_rates(control, describes);
    if (describes)
        pipeline_describe_connections(control->pipeline);
}

void sampling_control_set_suspended(struct sampling_control *control, bool suspended)
{
    struct machine_suspension *suspension = &control->suspension;
    /* The gap starts and ends while the sampler is stopped, so that no sample falls into it. */
    sampler_set_stopped(control->sampler, true);
    suspension->changed_ns = sampling_control_read_rings(control);
    report_gap(control);
    suspension->is_on = suspended;
    if (suspended)
        suspension->since_ns = suspension->changed_ns;
    else
        suspension->ended_ns += suspension->changed_ns - suspension->since_ns;
    sampler_set_stopped(control->sampler, suspended);
    if (update_waits(control))
        apply_rates(control, false);
    sampling_control_read_rings(control);
}

struct machine_suspension sampling_control_suspension(const struct sampling_control *control)
{
    return control->suspension;
}

struct sampler *sampling_control_sampler(const struct sampling_control *control)
{
    return control->sampler;
}
