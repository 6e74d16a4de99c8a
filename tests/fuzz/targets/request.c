/* Fuzzes requests to the real server, which has a short history. The reply must be whole Records
 * and end with a final one. An ordinary user must not see other users' samples or suspend
 * sampling. */
#include <sys/socket.h>
#include <sys/un.h>

#include "daemon/server/listener.h"
#include "daemon/server/server.h"
#include "tests/fuzz/support/idle-recorder.h"
#include "tests/fuzz/support/streams.h"

static const struct peer peers[] = {
    {.pid = 5, .privileged = true},
    {.uid = STORY_UID, .pid = 5},
    {.uid = STORY_UID, .pid = 5, .pid_namespace = STORY_PID_NAMESPACE},
    {.uid = STORY_UID + 1},
};
static const struct peer *peer;

/* The linker puts these in place of the real ones. */
bool __wrap_peer_identify(int fd, gid_t privileged_group, struct peer *identified);
gid_t __wrap_peer_privileged_group(void);

bool __wrap_peer_identify(int, gid_t, struct peer *identified)
{
    *identified = *peer;
    return true;
}

gid_t __wrap_peer_privileged_group(void)
{
    return NO_GROUP;
}

static struct store *history_new(struct blocking_pool *pool)
{
    struct store *store =
        store_open(pool, &(struct store_options){.retention_ns = 3600 * NS_PER_S}, NULL);
    scoped(fixture) fixture = fixture_new();
    story_add(fixture);
    store_append(store, fixture->sent_dictionary, fixture->sent, STORY_UNTIL_NS);
    store_wait(store);
    return store;
}

/* The reply to a FollowRequest goes on until the client ends it. */
static bool asks_to_follow(struct input input)
{
    scoped(framing) framing = framing_new(&profd__request__descriptor, REQUEST_MAX_BYTES);
    framing_feed(framing, input.bytes, input.size);
    const Profd__Request *request = framing_next(framing, NULL);
    return request && request->kind_case == PROFD__REQUEST__KIND_FOLLOW;
}

static void publish_story(struct recorder *recorder, struct fixture *fixture)
{
    story_add(fixture);
    for (guint i = 0; i < fixture->sent->samples->len; i++)
        g_array_index(fixture->sent->samples, struct sample, i).time_ns = FUZZ_BOOT_NS + i;
    recorder->subscriber->on_batch(
        recorder->context, &(struct batch_update){fixture->sent_dictionary, 1, fixture->sent, 0});
}

static int send_request(const char *path, struct input input)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_strlcpy(address.sun_path, path, sizeof address.sun_path);
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    g_assert_no_errno(connect(fd, (struct sockaddr *)&address, sizeof address));
    g_assert_cmpint(write(fd, input.bytes, input.size), ==, input.size);
    shutdown(fd, SHUT_WR);
    return fd;
}

/* Returns false once the server has hung up. */
static bool receive(int fd, GByteArray *reply)
{
    uint8_t bytes[4096];
    ssize_t size;
    while ((size = read(fd, bytes, sizeof bytes)) > 0)
        g_byte_array_append(reply, bytes, size);
    return size < 0 && errno == EAGAIN;
}

static void check_shown(const struct dictionary *dictionary, const struct batch *batch)
{
    streams_check_batch(dictionary, batch);
    for (guint i = 0; !peer->privileged && i < batch->samples->len; i++) {
        const struct sample *sample = &g_array_index(batch->samples, struct sample, i);
        uint32_t process = dictionary_thread(dictionary, sample->thread)->process;
        g_assert_cmpuint(dictionary_process(dictionary, process)->uid, ==, peer->uid);
    }
    for (uint32_t id = 1; id <= dictionary_count(dictionary, ENTRY_STRING); id++) {
        const char *text = dictionary_string(dictionary, id);
        g_assert_true(peer->privileged || !g_str_equal(text, "read")); /* the kernel's function */
        g_assert_true(peer->uid <= STORY_UID || !g_str_equal(text, "main"));
    }
}

static void check_reply(const GByteArray *reply, bool is_over)
{
    scoped(framing) framing = framing_new(&profd__record__descriptor, RECORD_MAX_BYTES);
    scoped(fixture) client = fixture_new();
    framing_feed(framing, reply->data, reply->len);
    g_autoptr(GError) error = NULL;
    bool has_final_record = false;
    for (const Profd__Record *record; !error && (record = framing_next(framing, &error));) {
        g_assert_false(has_final_record);
        if (record->kind_case == PROFD__RECORD__KIND_CHUNK)
            chunk_reader_read(client->reader, record->chunk, client->received, &error);
        else
            has_final_record = record->kind_case != PROFD__RECORD__KIND_HEADER &&
                               record->kind_case != PROFD__RECORD__KIND_CHOICE;
    }
    g_assert_no_error(error);
    g_assert_false(framing_has_partial(framing));
    g_assert_true(has_final_record || !is_over);
    check_shown(client->dictionary, client->received);
}

static void run(struct input input)
{
    peer = &peers[TAKE(&input, uint8_t) % G_N_ELEMENTS(peers)];
    __attribute__((cleanup(sd_event_unrefp))) sd_event *loop = NULL;
    g_assert_cmpint(sd_event_new(&loop), >=, 0);
    scoped(blocking_pool) pool = blocking_pool_new(loop, NULL);
    scoped(process_table) processes =
        process_table_new(process_source_new(pool), (struct module_factory){0}, true, true);
    struct recorder recorder = {.processes = processes};
    scoped(fixture) live = fixture_new();
    g_autofree char *path = g_build_filename(scratch_folder(), "socket", NULL);
    scoped(listener) listener = listener_open(path, NULL);
    g_assert_nonnull(listener);
    scoped(mark_clients) mark_clients = mark_clients_new(loop, processes);
    scoped(store) store = history_new(pool);
    scoped(server) server = server_new(loop, pool, listener->fd, &recorder, mark_clients, store,
                                       &(struct daemon_facts){0}, NULL);

    scoped_fd int fd = send_request(path, input);
    g_autoptr(GByteArray) reply = g_byte_array_new();
    bool follows = asks_to_follow(input);
    if (follows) {
        while (sd_event_run(loop, 0) > 0)
            continue;
        publish_story(&recorder, live);
    }
    while (receive(fd, reply) && sd_event_run(loop, follows ? 0 : UINT64_MAX) >= follows)
        continue;
    check_reply(reply, !receive(fd, reply));
    g_assert_true(peer->privileged || !recorder.suspension.is_on);
}

static void seed(GPtrArray *seeds)
{
    Profd__Selection selection = PROFD__SELECTION__INIT;
    selection.n_processes = selection.n_units = 1;
    selection.processes = &(ProtobufCBinaryData){5, (uint8_t *)"[as]*"};
    selection.units = &(ProtobufCBinaryData){4, (uint8_t *)"shop"};
    Profd__HistoryRequest history_request = PROFD__HISTORY_REQUEST__INIT;
    history_request.since_ns = FUZZ_EPOCH_NS + STORY_SINCE_NS;
    history_request.selection = &selection;
    Profd__Request request = PROFD__REQUEST__INIT;
    request.version = STREAM_VERSION;
    request.kind_case = PROFD__REQUEST__KIND_HISTORY;
    request.history = &history_request;
    for (size_t who = 0; who < G_N_ELEMENTS(peers); who++) {
        framing_append(seed_add(seeds, &(uint8_t){who}, 1), &request.base);
        /* The length of a request, and its one field: an empty message of each kind. */
        for (unsigned kind = PROFD__REQUEST__KIND_STATUS; kind <= PROFD__REQUEST__KIND_RESUME;
             kind++)
            seed_add(seeds, (uint8_t[]){who, 2, kind << 3 | 2, 0}, 4);
    }
    Profd__FollowRequest follow = PROFD__FOLLOW_REQUEST__INIT;
    follow.selection = &selection;
    request.kind_case = PROFD__REQUEST__KIND_FOLLOW;
    request.follow = &follow;
    for (size_t who = 0; who < G_N_ELEMENTS(peers); who++)
        framing_append(seed_add(seeds, &(uint8_t){who}, 1), &request.base);
    seed_add(seeds,
             (uint8_t[]){0, 2, PROFD__REQUEST__KIND_FOLLOW << 3 | 2, 0, 2,
                         PROFD__REQUEST__KIND_STOP << 3 | 2, 0},
             7);
}

const struct target target = {run, seed, &profd__request__descriptor, 1};
