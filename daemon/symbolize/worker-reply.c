#include "daemon/symbolize/worker-reply.h"

#include <string.h>

#define BUILD_ID_MAX_DIGITS 256
/* All of a browser's rules take under a quarter of this. */
#define RULES_MAX_BYTES (128u << 20)

static void take_build_id(struct binary *binary, const char *build_id)
{
    size_t length = strlen(build_id);
    if (!binary->is_described && length > 0 && length <= BUILD_ID_MAX_DIGITS &&
        strspn(build_id, "0123456789abcdef") == length)
        binary->description.build_id = g_strdup(build_id);
    binary->is_described = true;
}

static bool apply_rules(const Profd__WorkerReply *reply, struct binary *binary, size_t asked)
{
    if (!binary->rules)
        binary->rules = rule_table_new();
    if (!reply->rules || rule_table_bytes(binary->rules) > RULES_MAX_BYTES ||
        !rule_table_add(binary->rules, reply->rules))
        return false;

    /* Rules come with their neighbours, which may serve sites that have queued up meanwhile. */
    GPtrArray *sites = binary->backlogs[NEED_RULE].sites;
    size_t done = 0;
    for (size_t i = 0; i < sites->len; i++) {
        struct site *site = sites->pdata[i];
        site->rule = rule_table_find(binary->rules, site->offset);
        if (site->rule || i < asked) {
            sites->pdata[i] = sites->pdata[done];
            sites->pdata[done++] = site;
        }
    }
    binary_settle(binary, NEED_RULE, done);
    return true;
}

static bool apply_namings(const Profd__WorkerReply *reply, struct binary *binary, size_t asked)
{
    if (reply->n_namings == 0 || reply->n_namings > asked)
        return false;
    size_t done = 0;
    for (; done < reply->n_namings; done++) {
        struct site *site = binary->backlogs[NEED_NAME].sites->pdata[done];
        site->naming = naming_pool_add_reply(binary_namings(binary), reply->namings[done]);
        if (!site->naming)
            break;
    }
    binary_settle(binary, NEED_NAME, done);
    return done == reply->n_namings;
}

bool worker_reply_apply(const Profd__WorkerReply *reply, struct binary *binary, enum need need,
                        size_t asked)
{
    take_build_id(binary, reply->build_id);
    return need == NEED_RULE ? apply_rules(reply, binary, asked)
                             : apply_namings(reply, binary, asked);
}
