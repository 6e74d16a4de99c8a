/* The real server on a real socket, with a fake recorder and a clock that only the test moves. */
#pragma once

#include "common/clock.h"
#include "daemon/server/listener.h"
#include "daemon/server/server.h"
#include "tests/fuzz/support/idle-recorder.h"
#include "tests/unit/common/stream-fixture.h"

#define START_NS (1000 * NS_PER_S) /* from boot */
#define EPOCH_NS (1700000000 * NS_PER_S)
#define USER 1000

struct daemon {
    char *folder;
    sd_event *loop;
    struct blocking_pool *pool;
    struct recorder recorder;
    struct store *store;
    struct listener *listener;
    struct server *server;
    struct fixture *sampled; /* its `sent` is the next batch */
    uint32_t generation;
};

struct client {
    struct daemon *daemon;
    int fd;
    struct framing *records;
    struct fixture *stream; /* its `received` has all chunks so far, with times from START_NS */
    int64_t since_ns;       /* of the Header, from START_NS */
    int64_t until_ns;       /* of the End, from START_NS */
    uint32_t unnamed_locations;
    char *history_error; /* of a Status */
    char *failure;
    bool has_ended; /* the reply's last record has come */
};

/* Each test starts at START_NS, with a daemon of its own. */
void daemon_add_test(const char *path, void (*test)(struct daemon *daemon));
void daemon_set_clock(int64_t from_start_ns);
/* Runs the loop until it has nothing to do at once. */
void daemon_run(struct daemon *daemon);
/* Adds a process of `uid`. The result is the id of both the process and its one thread. */
uint32_t daemon_add_process(struct daemon *daemon, const char *name, uint32_t pid, uint32_t uid);
/* The time of `sample` or `event` counts from START_NS. */
void daemon_add_sample(struct daemon *daemon, struct sample sample);
void daemon_add_event(struct daemon *daemon, struct event event);
/* Hands the samples and events that were added to the server, as the recorder does each second. */
void daemon_publish(struct daemon *daemon);
void daemon_change_dictionary(struct daemon *daemon);

/* Connects as `uid`, sends the request, and lets the daemon handle it. */
struct client *client_new(struct daemon *daemon, uint32_t uid, Profd__Request request);
void client_free(struct client *client);
DEFINE_SCOPED(client, client_free)

void client_send(struct client *client, Profd__Request request);
/* Reads all that the daemon has to send at once. */
void client_read(struct client *client);
void client_read_to_end(struct client *client);
const struct sample *client_sample(const struct client *client, guint index);
guint client_sample_count(const struct client *client);
/* Asserts that there is exactly one event of that kind and cause, and returns the event. */
const struct event *client_only_event(const struct client *client, uint32_t kind, uint32_t cause);
