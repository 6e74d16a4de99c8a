#include "daemon/modules/workers/turn-queue.h"

/* Bounds the search for a user's most sampled binary. */
#define CANDIDATES_MAX 64

struct user_queue {
    uint32_t uid;
    GQueue binaries; /* never empty */
};

static void user_queue_free(void *pointer)
{
    struct user_queue *user = pointer;
    g_queue_clear(&user->binaries);
    g_free(user);
}

void turn_queue_clear(struct turn_queue *queue)
{
    g_queue_clear_full(&queue->users, user_queue_free);
}

bool turn_queue_is_empty(const struct turn_queue *queue)
{
    return queue->users.length == 0;
}

void turn_queue_push(struct turn_queue *queue, struct binary *binary)
{
    struct user_queue *user = NULL;
    for (GList *link = queue->users.head; link && !user; link = link->next)
        if (((struct user_queue *)link->data)->uid == binary->uid)
            user = link->data;
    if (!user) {
        user = g_new(struct user_queue, 1);
        *user = (struct user_queue){.uid = binary->uid};
        g_queue_push_tail(&queue->users, user);
    }
    g_queue_push_tail(&user->binaries, binary);
}

static size_t count_waiting(const GList *link, enum need need)
{
    return ((const struct binary *)link->data)->backlogs[need].sites->len;
}

struct binary *turn_queue_pop(struct turn_queue *queue, enum need need)
{
    struct user_queue *user = g_queue_pop_head(&queue->users);
    if (!user)
        return NULL;
    GList *chosen = user->binaries.head;
    GList *link = chosen->next;
    for (int i = 1; need == NEED_LINES && link && i < CANDIDATES_MAX; i++, link = link->next)
        if (count_waiting(link, need) > count_waiting(chosen, need))
            chosen = link;

    struct binary *binary = chosen->data;
    g_queue_delete_link(&user->binaries, chosen);
    if (user->binaries.length > 0)
        g_queue_push_tail(&queue->users, user);
    else
        user_queue_free(user);
    return binary;
}
