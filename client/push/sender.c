#include "client/push/sender.h"

#include <poll.h>

#include "client/push/labels.h"

/* Pyroscope 2 answers at its next flush, every 500 ms. So this many requests at once carry 128
 * profiles a second. */
#define WINDOW_MAX 64
/* Pyroscope's rate limit allows a burst of 2 MB, uncompressed. */
#define IN_FLIGHT_MAX_BYTES (3 << 19)
/* A 429 that gives no cause may be meant for one series or for all. It is taken to be meant for
 * each if the store took the rest of the interval, and then refused these few this many times. */
#define FEW_LIMITED 4
#define LONE_PASSES_MAX 2
#define BARRED_MAX 4096

struct sender {
    struct endpoint *endpoint;
    int interrupt_fd;
    unsigned window;      /* how many requests may be in flight; 1 until the store accepts one */
    unsigned lone_passes; /* consecutive passes in which a few uploads got 429, and that was all */
    GHashTable *barred;   /* the series that are not sent again after a 429 */
};

struct flight {
    struct sender *sender;
    const GPtrArray *uploads;
    struct position *position;
    struct pass *pass;
    guint next;
    unsigned count;
    size_t bytes;
    bool is_halted;
    GPtrArray *limited; /* struct answer */
};

struct sender *sender_new(struct endpoint *endpoint, int interrupt_fd)
{
    struct sender sender = {endpoint, interrupt_fd, .window = 1,
                            .barred = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL)};
    return g_memdup2(&sender, sizeof sender);
}

void sender_free(struct sender *sender)
{
    g_hash_table_unref(sender->barred);
    g_free(sender);
}

void pass_free(struct pass *pass)
{
    g_clear_error(&pass->refusal);
    g_clear_error(&pass->failure);
    g_free(pass);
}

static void start_requests(struct flight *flight)
{
    struct sender *sender = flight->sender;
    flight->is_halted |= poll(&(struct pollfd){sender->interrupt_fd, POLLIN, 0}, 1, 0) > 0;
    for (; !flight->is_halted && flight->count < sender->window &&
           flight->next < MIN(flight->uploads->len, flight->position->done + AHEAD_MAX);
         flight->next++) {
        const struct upload *upload = flight->uploads->pdata[flight->next];
        if (position_is_done(flight->position, flight->next))
            continue;
        if (flight->count && flight->bytes + upload->plain_bytes > IN_FLIGHT_MAX_BYTES)
            return;
        endpoint_start(sender->endpoint, upload, flight->next);
        flight->count++;
        flight->bytes += upload->plain_bytes;
    }
}

static void settle(struct flight *flight, guint number, struct tally *tally)
{
    tally->profiles++;
    tally->samples += ((const struct upload *)flight->uploads->pdata[number])->samples;
    position_set_done(flight->position, number);
}

static void refuse(struct flight *flight, struct answer *answer)
{
    struct pass *pass = flight->pass;
    settle(flight, answer->number, &pass->refused);
    pass->invalid_count += answer->outcome == OUTCOME_REFUSED;
    if (pass->refusal)
        return;
    pass->first_refused = answer->upload;
    pass->refusal = g_steal_pointer(&answer->cause);
}

static void fail(struct flight *flight, struct answer *answer)
{
    struct pass *pass = flight->pass;
    pass->pause_ns = MAX(pass->pause_ns, answer->pause_ns);
    if (pass->is_permanent)
        return;
    pass->is_permanent = answer->outcome == OUTCOME_PERMANENT;
    g_clear_error(&pass->failure);
    pass->failure = g_steal_pointer(&answer->cause);
}

static void take_answer(struct flight *flight)
{
    struct sender *sender = flight->sender;
    scoped(answer) answer = endpoint_next(sender->endpoint);
    flight->count--;
    flight->bytes -= answer->upload->plain_bytes;
    g_autofree char *series = labels_join(answer->upload->labels);
    if (answer->outcome == OUTCOME_ACCEPTED) {
        settle(flight, answer->number, &flight->pass->accepted);
        g_hash_table_remove(sender->barred, series);
        sender->window = MIN(sender->window + !flight->is_halted, WINDOW_MAX);
    } else if (answer->outcome == OUTCOME_TOO_OLD) {
        settle(flight, answer->number, &flight->pass->too_old);
        flight->is_halted = true;
    } else if (answer->outcome == OUTCOME_REFUSED || answer->outcome == OUTCOME_BARRED ||
               (answer->outcome == OUTCOME_LIMITED &&
                g_hash_table_contains(sender->barred, series))) {
        refuse(flight, answer);
    } else if (answer->outcome == OUTCOME_LIMITED && flight->limited->len < FEW_LIMITED) {
        g_ptr_array_add(flight->limited, g_steal_pointer(&answer));
    } else {
        fail(flight, answer);
        flight->is_halted = true;
        sender->window = 1;
    }
}

static void judge_limited(struct flight *flight)
{
    struct sender *sender = flight->sender;
    bool is_lone = flight->limited->len && flight->limited->len < flight->uploads->len &&
                   !flight->is_halted && !flight->pass->accepted.profiles;
    sender->lone_passes = is_lone ? sender->lone_passes + 1 : 0;
    if (g_hash_table_size(sender->barred) > BARRED_MAX)
        g_hash_table_remove_all(sender->barred);
    for (guint i = 0; i < flight->limited->len; i++) {
        struct answer *answer = flight->limited->pdata[i];
        if (sender->lone_passes < LONE_PASSES_MAX) {
            fail(flight, answer);
            continue;
        }
        g_hash_table_add(sender->barred, labels_join(answer->upload->labels));
        refuse(flight, answer);
    }
}

struct pass *sender_send(struct sender *sender, const GPtrArray *uploads, struct position *position)
{
    g_autoptr(GPtrArray) limited = g_ptr_array_new_with_free_func((GDestroyNotify)answer_free);
    struct flight flight = {sender,         uploads,           position, g_new0(struct pass, 1),
                            position->done, .limited = limited};
    for (start_requests(&flight); flight.count; start_requests(&flight))
        take_answer(&flight);
    if (!flight.pass->too_old.profiles)
        judge_limited(&flight);
    /* The rest of the interval is as old, and need not be tried. */
    while (flight.pass->too_old.profiles && !flight.pass->failure && position->done < uploads->len)
        settle(&flight, position->done, &flight.pass->too_old);
    return flight.pass;
}
