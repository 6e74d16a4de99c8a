#include "client/model/workload-name.h"

#include <glib.h>
#include <limits.h>

/* Kubernetes draws from these characters, which cannot spell most words. */
#define RANDOM "[bcdfghjklmnpqrstvwxz2456789]"
/* A Deployment's hash is a decimal number, with one of these for each digit. */
#define HASH_DIGIT "[4-9bcdf]"
#define HASH "(?:" RANDOM "{8,10}|" HASH_DIGIT "{6,7})"
/* A CronJob names each Job by its time, in minutes or, before version 1.21, in seconds. */
#define SCHEDULED "[0-9]{8,10}"
#define HEX "[0-9a-f]"

/* Each match is dropped, in this order. */
static const char *const generated[] = {
    "^localhost(?:\\.localdomain)?$|^\\(none\\)$",
    /* Amazon's ECS names a task by its address. */
    "^ip(?:-[0-9]{1,3}){4}(?:\\..*)?$",
    /* A pod's name is cut to 58 characters before its last 5 are added. The cut may fall within the
     * hash or the time. */
    "^(?=[^.]{63}$).*?\\K(?:-(?:" HASH_DIGIT "{1,10}|[0-9]{1,10})-?|-)?" RANDOM "{5}$",
    /* Any other pod, which may have a domain. These few words have no vowel either. */
    "(?:-" HASH "|-" SCHEDULED ")?-(?!https|httpd|pgsql|mssql|smtps)" RANDOM "{5}(?=\\.|$)",
    /* A CronJob's indexed Job keeps its index. */
    "-" SCHEDULED "(?=-[0-9]+$)",
    /* A UUID. */
    "(?:^|[-_.])" HEX "{8}(?:-" HEX "{4}){3}-" HEX "{12}$",
    /* Docker's default, and what Compose adds to a single run or to a container that it replaces.
     */
    "(?:^|[-_.])" HEX "{12,64}$|^" HEX "{12}_",
    /* A task of Swarm. */
    "\\.[0-9a-z]{25}$",
};

char *workload_name_of_host(const char *host_name)
{
    /* They are compiled once, since each thread of each interval is looked up. */
    static GRegex *regexes[G_N_ELEMENTS(generated)];
    char *name = g_strndup(host_name, HOST_NAME_MAX);
    for (size_t i = 0; i < G_N_ELEMENTS(generated); i++) {
        regexes[i] = regexes[i] ?: g_regex_new(generated[i], G_REGEX_RAW, 0, NULL);
        char *shorter = g_regex_replace_literal(regexes[i], name, -1, 0, "", 0, NULL);
        if (shorter) {
            g_free(name);
            name = shorter;
        }
    }
    return name;
}
