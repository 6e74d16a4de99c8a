#include "tests/unit/server/server-fixture.h"

#include <ftw.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "daemon/server/follow-request.h"

static _Atomic int64_t now_ns;
static struct peer next_peer;

/* The linker puts these functions in place of the real ones. */
typeof(clock_boot_ns) __wrap_clock_boot_ns;
typeof(clock_epoch_ns) __wrap_clock_epoch_ns;
typeof(peer_identify) __wrap_peer_identify;
typeof(follow_request_resolve) __wrap_follow_request_resolve;

int64_t __wrap_clock_boot_ns(void)
{
    return now_ns;
}

int64_t __wrap_clock_epoch_ns(void)
{
    return EPOCH_NS;
}

bool __wrap_peer_identify(int, gid_t, struct peer *peer)
{
    *peer = next_peer;
    return true;
}

struct follow_target *__wrap_follow_request_resolve(const struct recorder *, const struct peer *,
                                                    const Profd__FollowRequest *request,
                                                    GByteArray *, GError **)
{
    struct follow_target *target = follow_target_new();
    target->is_everything = !request->pid;
    target->frequency_hz = request->frequency_hz;
    target->children = request->children;
    target->wall = request->wall;
    if (request->pid)
        follow_target_add(target, request->pid, 0);
    return target;
}

static int remove_entry(const char *path, const struct stat *, int, struct FTW *)
{
    return remove(path);
}

static void run_test(const void *test)
{
    now_ns = START_NS;
    struct daemon daemon = {
        .folder = g_dir_make_tmp("profd-server-XXXXXX", NULL),
        .sampled = fixture_new(),
        .generation = 1,
    };
    g_autofree char *path = g_build_filename(daemon.folder, "socket", NULL);
    g_autofree char *history = g_build_filename(daemon.folder, "history", NULL);
    struct store_options options = {.directory = history, .retention_ns = 3600 * NS_PER_S};
    g_assert_cmpint(sd_event_new(&daemon.loop), >=, 0);
    daemon.pool = blocking_pool_new(daemon.loop, NULL);
    daemon.store = store_open(daemon.pool, &options, NULL);
    daemon.listener = listener_open(path, NULL);
    struct mark_clients *mark_clients = mark_clients_new(daemon.loop, NULL);
    daemon.server = server_new(daemon.loop, daemon.pool, daemon.listener->fd, &daemon.recorder,
                               mark_clients, daemon.store, &(struct daemon_facts){0}, NULL);

    ((void (*)(struct daemon *))test)(&daemon);

    server_free(daemon.server);
    mark_clients_free(mark_clients);
    listener_free(daemon.listener);
    store_free(daemon.store);
    blocking_pool_free(daemon.pool);
    sd_event_unref(daemon.loop);
    fixture_free(daemon.sampled);
    g_assert_no_errno(nftw(daemon.folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS));
    g_free(daemon.folder);
}

void daemon_add_test(const char *path, void (*test)(struct daemon *daemon))
{
    g_test_add_data_func(path, (const void *)test, run_test);
}

void daemon_set_clock(int64_t from_start_ns)
{
    now_ns = START_NS + from_start_ns;
}

void daemon_run(struct daemon *daemon)
{
    /* A reply that polls may always have a timer due, so the number of turns has a limit. */
    for (int turn = 0; turn < 100 && sd_event_run(daemon->loop, 0) > 0; turn++)
        continue;
}

uint32_t daemon_add_process(struct daemon *daemon, const char *name, uint32_t pid, uint32_t uid)
{
    struct dictionary *dictionary = daemon->sampled->sent_dictionary;
    struct process_entry process = {
        .pid = pid, .name = dictionary_add_string(dictionary, name), .uid = uid, .dumpable = 1};
    struct thread_entry thread = {
        .process = dictionary_add_process(dictionary, &process), .tid = pid, .name = process.name};
    return dictionary_add_thread(dictionary, &thread);
}

void daemon_add_sample(struct daemon *daemon, struct sample sample)
{
    sample.time_ns += START_NS;
    g_array_append_val(daemon->sampled->sent->samples, sample);
}

void daemon_add_event(struct daemon *daemon, struct event event)
{
    event.time_ns += START_NS;
    g_array_append_val(daemon->sampled->sent->events, event);
}

void daemon_publish(struct daemon *daemon)
{
    struct batch_update update = {daemon->sampled->sent_dictionary, daemon->generation,
                                  daemon->sampled->sent, now_ns};
    daemon->recorder.subscriber->on_batch(daemon->recorder.context, &update);
    batch_clear(daemon->sampled->sent);
}

void daemon_change_dictionary(struct daemon *daemon)
{
    fixture_free(daemon->sampled);
    daemon->sampled = fixture_new();
    daemon->generation++;
}

struct client *client_new(struct daemon *daemon, uint32_t uid, Profd__Request request)
{
    struct client *client = g_new(struct client, 1);
    *client = (struct client){
        .daemon = daemon,
        .fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0),
        .records = framing_new(&profd__record__descriptor, RECORD_MAX_BYTES),
        .stream = fixture_new(),
    };
    chunk_reader_free(client->stream->reader);
    client->stream->reader = chunk_reader_new(client->stream->dictionary, -EPOCH_NS - START_NS);

    next_peer = (struct peer){.uid = uid, .privileged = uid == 0};
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path, daemon->listener->path, sizeof address.sun_path);
    g_assert_no_errno(connect(client->fd, (struct sockaddr *)&address, sizeof address));
    client_send(client, request);
    return client;
}

void client_free(struct client *client)
{
    close(client->fd);
    daemon_run(client->daemon);
    framing_free(client->records);
    fixture_free(client->stream);
    g_free(client->history_error);
    g_free(client->failure);
    g_free(client);
}

void client_send(struct client *client, Profd__Request request)
{
    request.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&profd__request__descriptor);
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    framing_append(bytes, &request.base);
    g_assert_cmpint(write(client->fd, bytes->data, bytes->len), ==, bytes->len);
    daemon_run(client->daemon);
}

static void take_record(struct client *client, const Profd__Record *record, GError **error)
{
    g_assert_false(client->has_ended);
    if (record->kind_case == PROFD__RECORD__KIND_HEADER) {
        client->since_ns = record->header->since_ns - EPOCH_NS - START_NS;
        return;
    }
    if (record->kind_case == PROFD__RECORD__KIND_CHUNK) {
        chunk_reader_read(client->stream->reader, record->chunk, client->stream->received, error);
        return;
    }
    client->has_ended = true;
    if (record->kind_case == PROFD__RECORD__KIND_END) {
        client->until_ns = record->end->until_ns - EPOCH_NS - START_NS;
        client->unnamed_locations = record->end->unnamed_locations;
    } else if (record->kind_case == PROFD__RECORD__KIND_STATUS) {
        client->history_error = g_strdup(record->status->history_error);
    } else {
        g_assert_cmpint(record->kind_case, ==, PROFD__RECORD__KIND_FAILURE);
        client->failure = g_strdup(record->failure->message);
    }
}

void client_read(struct client *client)
{
    uint8_t bytes[65536];
    for (ssize_t size;
         daemon_run(client->daemon), (size = read(client->fd, bytes, sizeof bytes)) > 0;)
        framing_feed(client->records, bytes, size);
    g_autoptr(GError) error = NULL;
    for (const Profd__Record *record; !error && (record = framing_next(client->records, &error));)
        take_record(client, record, &error);
    g_assert_no_error(error);
}

void client_read_to_end(struct client *client)
{
    for (client_read(client); !client->has_ended; client_read(client))
        sd_event_run(client->daemon->loop, UINT64_MAX);
}

guint client_sample_count(const struct client *client)
{
    return client->stream->received->samples->len;
}

const struct sample *client_sample(const struct client *client, guint index)
{
    g_assert_cmpuint(index, <, client_sample_count(client));
    return &g_array_index(client->stream->received->samples, struct sample, index);
}

const struct event *client_only_event(const struct client *client, uint32_t kind, uint32_t cause)
{
    const GArray *events = client->stream->received->events;
    const struct event *found = NULL;
    for (guint i = 0; i < events->len; i++) {
        const struct event *event = &g_array_index(events, struct event, i);
        if (event->kind == kind && event->cause == cause) {
            g_assert_null(found);
            found = event;
        }
    }
    g_assert_nonnull(found);
    return found;
}
