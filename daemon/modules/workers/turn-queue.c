#include "daemon/modules/workers/turn-queue.h"

/* Only this many of a user's modules are compared to find the one with the most lookups. */
#define CANDIDATES_MAX 64

struct user_queue {
    uint32_t uid;
    GQueue modules; /* never empty */
};

static void user_queue_free(void *pointer)
{
    struct user_queue *user = pointer;
    g_queue_clear(&user->modules);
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

void turn_queue_push(struct turn_queue *queue, struct module *module)
{
    struct user_queue *user = NULL;
    for (GList *link = queue->users.head; link && !user; link = link->next)
        if (((struct user_queue *)link->data)->uid == module->uid)
            user = link->data;
    if (!user) {
        user = g_new(struct user_queue, 1);
        *user = (struct user_queue){.uid = module->uid};
        g_queue_push_tail(&queue->users, user);
    }
    g_queue_push_tail(&user->modules, module);
}

static size_t count_waiting(const GList *link, enum need need)
{
    return ((const struct module *)link->data)->pending[need].locations->len;
}

struct module *turn_queue_pop(struct turn_queue *queue, enum need need)
{
    struct user_queue *user = g_queue_pop_head(&queue->users);
    if (!user)
        return NULL;
    GList *chosen = user->modules.head;
    GList *link = chosen->next;
    for (int i = 1; need == NEED_LINES && link && i < CANDIDATES_MAX; i++, link = link->next)
        if (count_waiting(link, need) > count_waiting(chosen, need))
            chosen = link;

    struct module *module = chosen->data;
    g_queue_delete_link(&user->modules, chosen);
    if (user->modules.length > 0)
        g_queue_push_tail(&queue->users, user);
    else
        user_queue_free(user);
    return module;
}
