/* profctl status: how the daemon is doing, and what it has lost. */
#include <stdio.h>
#include <stdlib.h>

#include "client/cli/command.h"
#include "client/cli/options.h"
#include "client/connection/connection.h"
#include "client/present/escape.h"
#include "client/present/format.h"
#include "client/present/json-writer.h"
#include "common/clock.h"
#include "common/stream/batch.h"

/* History begins within this time of the daemon's start. */
#define START_MARGIN_NS (5 * NS_PER_S)

struct losses {
    uint64_t by_cause[LOSS_CAUSE_COUNT];
    uint64_t samples;
};

/* Causes that only a newer daemon knows are counted as unknown. */
static struct losses sum_losses(const Profd__Status *status)
{
    struct losses losses = {0};
    for (size_t i = 0; i < status->n_losses; i++) {
        uint32_t cause = status->losses[i]->cause;
        losses.by_cause[cause < LOSS_CAUSE_COUNT ? cause : 0] += status->losses[i]->count;
        if (loss_cause_counts_samples(cause))
            losses.samples += status->losses[i]->count;
    }
    return losses;
}

static char *text_of_bytes(const ProtobufCBinaryData *bytes)
{
    return bytes->len ? g_strndup((const char *)bytes->data, bytes->len) : g_strdup("");
}

static void write_field(struct json_writer *json, const Profd__Status *status,
                        const ProtobufCFieldDescriptor *field)
{
    const void *value = (const char *)status + field->offset;
    g_autofree char *text = NULL;
    switch (field->type) {
    case PROTOBUF_C_TYPE_UINT32:
        json_write_uint(json, field->name, *(const uint32_t *)value);
        break;
    case PROTOBUF_C_TYPE_UINT64:
        json_write_uint(json, field->name, *(const uint64_t *)value);
        break;
    case PROTOBUF_C_TYPE_SINT64: /* a timestamp, or 0 when unknown */
        json_write_int_or_null(json, field->name, *(const int64_t *)value);
        break;
    case PROTOBUF_C_TYPE_BOOL:
        json_write_bool(json, field->name, *(const protobuf_c_boolean *)value);
        break;
    case PROTOBUF_C_TYPE_STRING:
        json_write_string(json, field->name, *(char *const *)value);
        break;
    case PROTOBUF_C_TYPE_BYTES:
        text = text_of_bytes(value);
        json_write_string(json, field->name, text);
        break;
    default:
        json_write_null(json, field->name);
    }
}

static void write_losses(struct json_writer *json, const struct losses *losses)
{
    json_begin_object(json, "losses");
    for (uint32_t cause = 0; cause < LOSS_CAUSE_COUNT; cause++)
        json_write_uint(json, loss_cause_name(cause), losses->by_cause[cause]);
    json_end_object(json);
}

/* The keys are the field names of the Status message, so the JSON cannot drift from the
 * protocol. */
static void print_json(const Profd__Status *status, const struct losses *losses)
{
    struct json_writer *json = &(struct json_writer){.file = stdout, .is_indented = true};
    json_begin_object(json, NULL);
    for (unsigned i = 0; i < profd__status__descriptor.n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &profd__status__descriptor.fields[i];
        if (field->offset == offsetof(Profd__Status, losses))
            write_losses(json, losses);
        else
            write_field(json, status, field);
    }
    json_write_uint(json, "lost", losses->samples);
    json_end_object(json);
    putchar('\n');
}

static G_GNUC_PRINTF(2, 3) void print_row(const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *safe = escape_for_terminal(text);
    printf("%-9s %s\n", label, safe);
}

static void print_capture(const Profd__Status *status)
{
    print_row("Capture", "%s on %s%s%s",
              g_str_equal(status->capture, "bpf") ? "BPF" : status->capture,
              format_counted(status->cpu_count, "CPU", "CPUs").text,
              *status->capture_reason ? ", without BPF: " : "", status->capture_reason);
    if (status->suspended)
        print_row("Rate", "suspended since %s; `profctl resume` restarts it at %u Hz",
                  format_time(status->suspended_since_ns).text, status->frequency_hz);
    else if (status->current_frequency_hz > status->frequency_hz)
        print_row("Rate", "%u Hz, and up to %u Hz for the processes being followed",
                  status->frequency_hz, status->current_frequency_hz);
    else
        print_row("Rate", "%u Hz", status->frequency_hz);
    if (status->stalls)
        print_row("Waits", "kept in history%s%s", *status->stalls_reason ? ", " : "",
                  status->stalls_reason);
    else
        print_row("Waits", "not kept in history: %s",
                  *status->stalls_reason ? status->stalls_reason : "`stalls` is off");
    if (status->suspended_until_ns)
        print_row("Gaps", "suspended for %s in all, last from %s",
                  format_duration(status->suspended_ns).text,
                  format_range(status->suspended_since_ns, status->suspended_until_ns).text);
    print_row("Samples", "%s taken, %s stored (%s incomplete), %s pending",
              format_count(status->samples_taken).text, format_count(status->samples_stored).text,
              format_percent(status->samples_incomplete, status->samples_stored).text,
              format_count(status->samples_pending).text);
}

static void print_losses(const Profd__Status *status, const struct losses *losses)
{
    static const char *const explanations[LOSS_CAUSE_COUNT] = {
        [PROFD__LOSS_CAUSE__LOSS_CAUSE_UNKNOWN] =
            "samples, for a reason that profctl does not know",
        [PROFD__LOSS_CAUSE__LOSS_CAUSE_RING_FULL] = "samples, while a CPU's ring was full",
        [PROFD__LOSS_CAUSE__LOSS_CAUSE_UNWIND_QUEUE] = "samples, while waiting for unwind rules",
        [PROFD__LOSS_CAUSE__LOSS_CAUSE_MALFORMED] = "samples that were malformed",
        [PROFD__LOSS_CAUSE__LOSS_CAUSE_SLOW_READER] = "samples, because a client fell behind",
        [PROFD__LOSS_CAUSE__LOSS_CAUSE_SIDEBAND] = "fork, exec, mmap and exit records",
        [PROFD__LOSS_CAUSE__LOSS_CAUSE_MARKS] = "marks and regions",
        [PROFD__LOSS_CAUSE__LOSS_CAUSE_WAITS_UNREAD] = "waits of `attach` and `record`, at least",
        [PROFD__LOSS_CAUSE__LOSS_CAUSE_WAITS_NOT_KEPT] = "times that a thread's waits were missed",
    };
    print_row("Lost", "%s (%s)", format_counted(losses->samples, "sample", "samples").text,
              format_percent(losses->samples, status->samples_taken).text);
    for (uint32_t cause = 0; cause < LOSS_CAUSE_COUNT; cause++)
        if (losses->by_cause[cause])
            print_row("", "%s: %s %s", loss_cause_name(cause),
                      format_count(losses->by_cause[cause]).text, explanations[cause] ?: "");
}

static void print_history(const Profd__Status *status, int64_t now_ns)
{
    if (status->history_since_ns)
        print_row("History", "%s, since %s; kept for %s",
                  format_duration(MAX(now_ns - status->history_since_ns, 0)).text,
                  format_time(status->history_since_ns).text,
                  format_period(status->retention_ns).text);
    else
        print_row("History", "none yet; kept for %s", format_period(status->retention_ns).text);
    if (status->detail_retention_ns && status->detail_since_ns)
        print_row("Detail", "%s in full, since %s (%s); kept for %s, and then thinned",
                  format_duration(MAX(now_ns - status->detail_since_ns, 0)).text,
                  format_time(status->detail_since_ns).text, format_size(status->detail_bytes).text,
                  format_period(MIN(status->detail_retention_ns, status->retention_ns)).text);
    g_autofree char *folder = text_of_bytes(&status->state_dir);
    print_row("Storage", "%s of %s, in %s", format_size(status->history_bytes).text,
              format_size(status->history_max_bytes).text, *folder ? folder : "memory only");
}

static void print_cost(const char *label, uint64_t cpu_ns, uint64_t memory_bytes, int64_t age_ns)
{
    print_row(label, "%s of CPU (%s of one), %s of memory", format_duration(cpu_ns).text,
              format_percent(cpu_ns, age_ns).text, format_size(memory_bytes).text);
}

static void print_text(const Profd__Status *status, const struct losses *losses)
{
    int64_t now_ns = clock_unix_ns();
    int64_t age_ns = MAX(now_ns - status->started_ns, 0);
    g_autofree char *pid = status->pid ? g_strdup_printf(", pid %u", status->pid) : g_strdup("");
    print_row("profd", "%s%s, running for %s, %s", status->version, pid,
              format_duration(age_ns).text,
              format_counted(status->connections, "connection", "connections").text);
    print_capture(status);
    print_losses(status, losses);
    print_history(status, now_ns);
    print_cost("Daemon", status->daemon_cpu_ns, status->daemon_memory_bytes, age_ns);
    print_cost("Workers", status->workers_cpu_ns, status->workers_memory_bytes, age_ns);
    if (status->jit_workers)
        print_row("", "%s the generated code of one process, such as Java or Node",
                  format_counted(status->jit_workers, "worker reads", "workers each read").text);
    if (status->own_processes_only)
        print_row("Access", "your own processes only; members of the group profd see all");
}

/* Detail goes before age. So age is cut too only if no thinned history is older than the detail, or
 * if history begins well after the daemon started and is yet younger than its retention. */
static bool is_only_detail_cut(const Profd__Status *status)
{
    int64_t age_ns = clock_unix_ns() - status->history_since_ns;
    bool is_age_cut = status->history_since_ns - status->started_ns > START_MARGIN_NS &&
                      (uint64_t)MAX(age_ns, 0) < status->retention_ns / 10 * 9;
    return status->detail_since_ns > status->history_since_ns && !is_age_cut;
}

static void print_warnings(const Profd__Status *status)
{
    const char *advice = "raise max-size in /etc/profd.conf, or free some disk space";
    if (status->history_cut_short && is_only_detail_cut(status))
        command_warn(
            "full detail is shorter than its detail-retention of %s because history is out "
            "of space, so older answers are thinned: %s",
            format_duration(status->detail_retention_ns).text, advice);
    else if (status->history_cut_short)
        command_warn("history is shorter than its retention of %s because it is out of space: %s",
                     format_period(status->retention_ns).text, advice);
    if (*status->thinning_error)
        command_warn(
            "history is not being thinned, so long ranges are slow and less of it fits: %s",
            status->thinning_error);
    if (*status->history_error)
        command_warn("history is not reaching the disk: %s", status->history_error);
    if (status->processes_without_worker)
        command_warn(
            "%s without a worker, so the generated code has no names and stacks may end "
            "there: workers are limited, and the busiest processes come first",
            format_counted(status->processes_without_worker, "process goes", "processes go").text);
    if (status->workers_killed)
        command_warn("%s died reading a binary or a process, which may lack names: see `journalctl "
                     "-u profd`",
                     format_counted(status->workers_killed, "worker", "workers").text);
}

/* The result is valid until the connection is freed. */
static const Profd__Status *ask(struct connection *connection, GError **error)
{
    Profd__StatusRequest status = PROFD__STATUS_REQUEST__INIT;
    Profd__Request request = PROFD__REQUEST__INIT;
    request.kind_case = PROFD__REQUEST__KIND_STATUS;
    request.status = &status;
    if (!connection_send(connection, &request, error))
        return NULL;
    const Profd__Record *record;
    while ((record = connection_await(connection, -1, error)))
        if (record->kind_case == PROFD__RECORD__KIND_STATUS)
            return record->status;
    return NULL;
}

int command_status(int argc, char **argv)
{
    const struct usage usage = {
        .summary = "Shows how profd samples, what it holds and has lost, and what it costs.",
        .groups = OPTIONS_SOCKET | OPTIONS_JSON,
    };
    g_autoptr(GError) error = NULL;
    scoped(options) options = options_parse(&usage, argc, argv, &error);
    scoped(connection) connection = options ? connection_open(options->socket, &error) : NULL;
    const Profd__Status *status = connection ? ask(connection, &error) : NULL;
    if (!status)
        return command_fail(error);

    struct losses losses = sum_losses(status);
    if (options->json)
        print_json(status, &losses);
    else
        print_text(status, &losses);
    print_warnings(status);
    return EXIT_SUCCESS;
}
