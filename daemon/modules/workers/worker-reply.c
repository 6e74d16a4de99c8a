#include "daemon/modules/workers/worker-reply.h"

#include <inttypes.h>
#include <string.h>

#include "worker/protocol/file-part.h"

#define BUILD_ID_MAX_DIGITS 256

static char *spell_segments(const Profd__WorkerReply *reply)
{
    if (reply->n_segments == 0 || reply->n_segments > CODE_SEGMENTS_MAX)
        return NULL;
    GString *text = g_string_new("");
    for (size_t i = 0; i < reply->n_segments; i++) {
        const Profd__WorkerSegment *segment = reply->segments[i];
        g_string_append_printf(text, "%s%" PRIx64 ",%" PRIx64 ",%" PRIx64, i ? " " : "",
                               segment->offset, segment->size, segment->address);
    }
    return g_string_free(text, FALSE);
}

static void describe(struct binary *binary, const Profd__WorkerReply *reply)
{
    if (binary->is_described)
        return;
    size_t length = strlen(reply->build_id);
    if (length > 0 && length <= BUILD_ID_MAX_DIGITS &&
        strspn(reply->build_id, "0123456789abcdef") == length)
        binary->description.build_id = g_strdup(reply->build_id);
    binary->description.segments = spell_segments(reply);
    binary->is_described = true;
}

static bool apply_rules(const Profd__WorkerReply *reply, struct binary *binary, size_t asked)
{
    if (!binary->rules)
        binary->rules = rule_table_new();
    /* Without room, the sites that were asked about get no rules. */
    if (!reply->rules ||
        (binary_has_room_for_symbols(binary) && !rule_table_add(binary->rules, reply->rules)))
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

/* False when the naming is malformed. Without room, the site stays as it is. */
static bool apply_naming(const Profd__WorkerNaming *reply, struct site *site, enum need need)
{
    struct binary *binary = site->binary;
    if (need == NEED_LINES && !binary_set_has_room(binary->set, binary->uid)) {
        binary->are_lines_too_large = true;
        return true;
    }
    if (!binary_has_room_for_symbols(binary))
        return true;
    const struct naming *naming = naming_pool_add_reply(binary_namings(binary), reply);
    if (!naming)
        return false;
    /* The symbol may have come from a debug file that is out of reach by now. */
    if (!site->naming || naming->frames[0].function->name ||
        !site->naming->frames[0].function->name)
        site->naming = naming;
    site->awaits_lines = false;
    binary_charge(binary, binary->uid);
    return true;
}

static bool apply_namings(const Profd__WorkerReply *reply, struct binary *binary, enum need need,
                          size_t asked)
{
    if (reply->n_namings == 0 || reply->n_namings > asked)
        return false;
    size_t done = 0;
    while (done < reply->n_namings &&
           apply_naming(reply->namings[done], binary->backlogs[need].sites->pdata[done], need))
        done++;
    binary_settle(binary, need, done);
    return done == reply->n_namings;
}

bool worker_reply_apply(const Profd__WorkerReply *reply, struct binary *binary, enum need need,
                        size_t asked)
{
    describe(binary, reply);
    return need == NEED_RULE ? apply_rules(reply, binary, asked)
                             : apply_namings(reply, binary, need, asked);
}
