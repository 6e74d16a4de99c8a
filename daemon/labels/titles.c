#include "daemon/labels/titles.h"

#include <string.h>

#include "daemon/labels/screening.h"
#include "daemon/labels/word-pattern.h"

struct role {
    const char *prefix; /* of the title */
    const char *label;
    struct word_pattern rest; /* of the title */
};

/* PostgreSQL puts `cluster_name` before the role, and what the process is doing after it. */
#define POSTGRES(role, pattern)                 \
    {                                           \
        "postgres: ", "postgres: " role,        \
        {                                       \
            .text = "(.*?: )?" pattern "( .*)?" \
        }                                       \
    }
#define POSTGRES_NAMED(role) POSTGRES(role, role)
#define CLIENT_ADDRESS "(\\[local\\]|[^ ]+\\([0-9]+\\))"

/* The first match counts. */
static struct role roles[] = {
    /* These two come first, because a user or a database can have the name of any role. */
    POSTGRES("walsender", "walsender [^ ]+ ([^ ]+ )?" CLIENT_ADDRESS),
    {"postgres: ", "postgres: backend", {.text = "[^ ]+ .+ " CLIENT_ADDRESS "( .*)?"}},
    POSTGRES_NAMED("parallel worker"),
    POSTGRES_NAMED("autovacuum worker"),
    POSTGRES_NAMED("autovacuum launcher"),
    POSTGRES_NAMED("checkpointer"),
    POSTGRES_NAMED("background writer"),
    POSTGRES_NAMED("walwriter"),
    POSTGRES_NAMED("walreceiver"),
    POSTGRES_NAMED("walsummarizer"),
    POSTGRES_NAMED("io worker"),
    POSTGRES_NAMED("archiver"),
    POSTGRES_NAMED("startup"),
    POSTGRES_NAMED("logger"),
    POSTGRES_NAMED("stats collector"),
    POSTGRES_NAMED("slotsync worker"),
    POSTGRES_NAMED("logical replication launcher"),
    POSTGRES("logical replication worker", "logical replication ([a-z]+ ){0,2}worker"),

    {"nginx: ", "nginx: worker", {.text = "worker process.*"}},
    {"nginx: ", "nginx: master", {.text = "master process.*"}},
    {"nginx: ", "nginx: cache manager", {.text = "cache manager process.*"}},
    {"nginx: ", "nginx: cache loader", {.text = "cache loader process.*"}},
    {"php-fpm: ", "php-fpm: pool", {.text = "pool .*"}},
    {"php-fpm: ", "php-fpm: master", {.text = "master process.*"}},
    {"gunicorn: ", "gunicorn: worker", {.text = "worker .*"}},
    {"gunicorn: ", "gunicorn: master", {.text = "master .*"}},
    {"redis-", "redis: rdb-bgsave", {.text = "rdb-bgsave( .*)?"}},
    {"redis-", "redis: aof-rewrite", {.text = "aof-rewrite( .*)?"}},
    {"redis-", "redis: rdb-to-slaves", {.text = "rdb-to-slaves( .*)?"}},
    {"valkey-", "valkey: rdb-bgsave", {.text = "rdb-bgsave( .*)?"}},
    {"valkey-", "valkey: aof-rewrite", {.text = "aof-rewrite( .*)?"}},
    {"valkey-", "valkey: rdb-to-replicas", {.text = "rdb-to-replicas( .*)?"}},
    {"sshd", "sshd: listener", {.text = ": .* \\[listener\\].*"}},
    {"sshd", "sshd: priv", {.text = "(-session)?: [^ ]+ \\[priv\\] *"}},
    {"sshd", "sshd: net", {.text = "(-session|-auth)?: [^ ]+ \\[net\\] *"}},
    {"sshd", "sshd: session", {.text = "(-session)?: [^ ]+@(notty|pts/|internal-sftp).*"}},
};

const char *role_from_title(const char *bytes, size_t size)
{
    char title[TITLE_MAX_BYTES] = "";
    memcpy(title, bytes, MIN(size, sizeof title - 1));
    const char *label = NULL;
    for (struct role *role = roles; !label && role < roles + G_N_ELEMENTS(roles); role++)
        if (g_str_has_prefix(title, role->prefix) &&
            word_pattern_matches(&role->rest, title + strlen(role->prefix)))
            label = role->label;
    explicit_bzero(title, sizeof title);
    return label;
}
