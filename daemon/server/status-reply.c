#include "daemon/server/status-reply.h"

#include <string.h>
#include <time.h>

#include "common/clock.h"
#include "daemon/os/procfs/process.h"

/* How long a reply waits for the check of the state directory. It is longer than STORE_STALL_S, so
 * that the reply reports a stall if the check hangs. */
#define CHECK_WAIT_US (STORE_STALL_S * G_USEC_PER_SEC + 500000)

struct status_reply {
    struct connection *connection;
    struct recorder *recorder;
    struct store *store;
    struct daemon_facts facts;
    sd_event_source *timeout;
};

static uint64_t own_cpu_ns(void)
{
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return used.tv_sec * NS_PER_S + used.tv_nsec;
}

static void describe_recorder(const struct recorder_state *state, Profd__Status *status)
{
    const char *why_no_bpf = state->sampler.why_no_bpf;
    status->capture = why_no_bpf ? "perf" : "bpf";
    status->capture_reason = (char *)(why_no_bpf ? why_no_bpf : "");
    status->stalls = state->sampler.has_sweeps;
    status->stalls_reason = (char *)(state->sampler.sweeps_flaw ?: "");
    status->cpu_count = state->sampler.cpu_count;
    status->frequency_hz = state->sampler.base_hz;
    status->current_frequency_hz = state->sampler.clock_hz;
    status->samples_taken = state->counts.taken;
    status->samples_stored = state->counts.stored;
    status->samples_pending = state->counts.pending;
    status->samples_incomplete = state->counts.incomplete;
    status->workers_cpu_ns = state->workers.workers_cpu_ns;
    status->workers_memory_bytes = state->workers.workers_memory_bytes;
    status->workers_killed = state->workers.workers_killed;
    status->jit_workers = state->workers.jit_workers;
    status->processes_without_worker = state->workers.processes_without_worker;
}

static void describe_suspension(const struct machine_suspension *suspension, Profd__Status *status)
{
    int64_t epoch_ns = clock_epoch_ns();
    status->suspended = suspension->is_on;
    status->suspended_ns = suspension->ended_ns;
    if (suspension->since_ns)
        status->suspended_since_ns = suspension->since_ns + epoch_ns;
    if (suspension->is_on) {
        status->suspended_ns += clock_boot_ns() - suspension->since_ns;
        status->current_frequency_hz = 0;
    } else if (suspension->since_ns) {
        status->suspended_until_ns = suspension->changed_ns + epoch_ns;
    }
}

static void describe_store(struct store *store, const struct daemon_facts *facts,
                           Profd__Status *status)
{
    struct store_usage usage = store_usage(store);
    status->history_since_ns = usage.since_ns;
    status->history_bytes = usage.bytes;
    status->history_max_bytes = usage.max_bytes;
    status->history_cut_short = usage.cut_short;
    status->history_error = (char *)(usage.error ? usage.error : "");
    status->retention_ns = facts->retention_ns;
    status->detail_retention_ns = facts->detail_retention_ns;
    status->detail_since_ns = usage.detail_since_ns;
    status->detail_bytes = usage.detail_bytes;
    status->thinning_error = (char *)(usage.thinning_error ?: "");
    status->workers_cpu_ns += usage.thinning_cpu_ns;
    if (facts->state_dir)
        status->state_dir =
            (ProtobufCBinaryData){strlen(facts->state_dir), (uint8_t *)facts->state_dir};
}

static void send_status(struct status_reply *reply)
{
    int64_t start_ns = clock_boot_ns();
    struct connection *connection = reply->connection;
    struct recorder *recorder = reply->recorder;
    const struct daemon_facts *facts = &reply->facts;
    const struct peer *peer = connection_peer(connection);
    recorder_read_rings(recorder);
    struct recorder_state state = recorder_state(recorder);

    Profd__Status status = PROFD__STATUS__INIT;
    status.version = PROFD_VERSION;
    status.pid = peer->pid && !peer->pid_namespace ? getpid() : 0;
    status.started_ns = facts->started_ns + clock_epoch_ns();
    status.daemon_cpu_ns = own_cpu_ns();
    status.daemon_memory_bytes = procfs_read_memory(getpid()).resident_bytes;
    status.connections = facts->connections;
    status.own_processes_only = !peer->privileged;
    describe_recorder(&state, &status);
    describe_suspension(&state.suspension, &status);
    describe_store(reply->store, facts, &status);

    Profd__Status__Loss losses[LOSS_CAUSE_COUNT];
    Profd__Status__Loss *list[LOSS_CAUSE_COUNT];
    status.losses = list;
    for (uint32_t cause = 1; cause < LOSS_CAUSE_COUNT; cause++) {
        losses[cause] = (Profd__Status__Loss)PROFD__STATUS__LOSS__INIT;
        losses[cause].cause = cause;
        losses[cause].count = state.counts.losses[cause];
        list[status.n_losses++] = &losses[cause];
    }

    Profd__Record record = PROFD__RECORD__INIT;
    record.kind_case = PROFD__RECORD__KIND_STATUS;
    record.status = &status;
    connection_finish(connection, &record);
    account_charge_time(connection_account(connection), clock_boot_ns() - start_ns);
}

static void run_check(struct archive *archive, void *)
{
    archive_check_directory(archive);
}

static void finish_check(void *data, int64_t cpu_ns)
{
    struct status_reply *reply = data;
    reply->timeout = sd_event_source_disable_unref(reply->timeout);
    account_charge_time(connection_account(reply->connection), cpu_ns);
    send_status(reply);
}

static int on_timeout(sd_event_source *, uint64_t, void *context)
{
    struct status_reply *reply = context;
    store_cancel(reply->store, reply);
    send_status(reply);
    return 0;
}

/* The peer gets its Status, whatever else it has sent. */
static void ignore_request(void *, struct connection *, const Profd__Request *)
{
}

static void on_closed(void *context)
{
    struct status_reply *reply = context;
    store_cancel(reply->store, reply);
    sd_event_source_disable_unref(reply->timeout);
    g_free(reply);
}

void status_reply_start(sd_event *loop, struct recorder *recorder, struct store *store,
                        struct connection *connection, const struct daemon_facts *facts)
{
    static const struct connection_handler handler = {.on_request = ignore_request,
                                                      .on_closed = on_closed};
    static const struct store_task_type check = {run_check, finish_check};
    struct status_reply *reply = g_new(struct status_reply, 1);
    *reply = (struct status_reply){connection, recorder, store, *facts, NULL};
    connection_set_handler(connection, &handler, reply);
    uint64_t wait_us = store_stalled_s(store) ? 0 : CHECK_WAIT_US;
    if (sd_event_add_time_relative(loop, &reply->timeout, CLOCK_MONOTONIC, wait_us, 1, on_timeout,
                                   reply) < 0)
        connection_fail(connection, "profd is out of memory: try again");
    else
        store_submit(store, &check, reply);
}
