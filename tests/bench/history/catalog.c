#include "tests/bench/history/catalog.h"

#define NEVER (10000 * DAY_NS)

/* The variety of stacks in these is like that of cc1plus, python3, sqlite3, ls and xz. */
static const struct code_shape compiler = {12000, 32, 12, 0.6, 0.015, 0.85};
static const struct code_shape application = {6000, 32, 12, 0.25, 0.02, 0.85};
static const struct code_shape server = {2400, 18, 5, 0.25, 0.08, 0.8};
static const struct code_shape tool = {400, 10, 4, 0.3, 0.3, 0.8};
static const struct code_shape kernel_of_loops = {200, 10, 6, 0.02, 0.02, 0.9};

const struct service services[] = {
    {"postgres", SERVICE_BUSY, &server, 12, 200, 1, 9 * DAY_NS, 0},
    {"checkout", SERVICE_BUSY, &application, 9, 1, 48, 2 * DAY_NS, 20},
    {"search", SERVICE_BUSY, &application, 7, 1, 32, 3 * DAY_NS, 0},
    {"storefront", SERVICE_CONTAINER, &application, 6, 6, 8, 2 * DAY_NS, 0},
    {"transcode", SERVICE_BUSY, &kernel_of_loops, 5, 2, 8, 7 * DAY_NS, 0},
    {"envoy", SERVICE_BUSY, &server, 4, 1, 16, 5 * DAY_NS, 0},
    {"nginx", SERVICE_BUSY, &server, 3, 16, 1, 6 * DAY_NS, 0},
    {"billing", SERVICE_BUSY, &application, 2, 8, 1, 3 * DAY_NS, 2},
    {"kafka", SERVICE_BUSY, &application, 2, 1, 24, 11 * DAY_NS, 0},
    {"thumbnails", SERVICE_CONTAINER, &kernel_of_loops, 1.5, 4, 2, 4 * DAY_NS, 0},
    {"ranker", SERVICE_BUSY, &server, 1, 1, 8, 2 * DAY_NS, 0},
    {"redis", SERVICE_BUSY, &server, 0.6, 2, 1, 13 * DAY_NS, 0},
    {"prometheus", SERVICE_BUSY, &application, 0.5, 1, 8, 8 * DAY_NS, 0},
    {"memcached", SERVICE_BUSY, &tool, 0.4, 1, 4, 17 * DAY_NS, 0},
    {"mailer", SERVICE_BUSY, &application, 0.3, 4, 1, 4 * DAY_NS, 0},
    {"fluent-bit", SERVICE_BUSY, &server, 0.25, 1, 4, 10 * DAY_NS, 0},
    {"sessions", SERVICE_BUSY, &server, 0.2, 1, 4, 3 * DAY_NS, 0},
    {"pgbouncer", SERVICE_BUSY, &tool, 0.15, 1, 1, 19 * DAY_NS, 0},
    {"inventory", SERVICE_BUSY, &application, 0.12, 2, 2, 5 * DAY_NS, 0},
    {"etcd", SERVICE_BUSY, &server, 0.1, 1, 6, 14 * DAY_NS, 0},
    {"containerd", SERVICE_BUSY, &server, 0.06, 1, 8, 21 * DAY_NS, 0},
    {"webhooks", SERVICE_BUSY, &application, 0.05, 1, 2, 4 * DAY_NS, 0},
    {"unbound", SERVICE_BUSY, &tool, 0.04, 1, 2, 23 * DAY_NS, 0},
    {"node-exporter", SERVICE_BUSY, &server, 0.03, 1, 4, 16 * DAY_NS, 0},
    {"journald", SERVICE_QUIET, &server, 1, 1, 1, NEVER, 0},
    {"rsyslogd", SERVICE_QUIET, &tool, 0.5, 1, 3, NEVER, 0},
    {"dbus-daemon", SERVICE_QUIET, &tool, 0.2, 1, 1, NEVER, 0},
    {"sshd", SERVICE_QUIET, &server, 0.1, 1, 1, NEVER, 0},
    {"auditd", SERVICE_QUIET, &tool, 0.1, 1, 2, NEVER, 0},
    {"irqbalance", SERVICE_QUIET, &tool, 0.05, 1, 1, NEVER, 0},
    {"udevd", SERVICE_QUIET, &tool, 0.03, 1, 1, NEVER, 0},
    {"chronyd", SERVICE_QUIET, &tool, 1.0 / 60, 1, 1, NEVER, 0},
    {"cron", SERVICE_QUIET, &tool, 1.0 / 60, 1, 1, NEVER, 0},
    {"collect-stats", SERVICE_CRON, &application, 0.5, 1, 1, 5 * MINUTE_NS, 0},
    {"logrotate", SERVICE_CRON, &kernel_of_loops, 0.8, 1, 1, HOUR_NS, 0},
    {"reindex", SERVICE_CRON, &server, 2, 1, 4, 6 * HOUR_NS, 0},
    {"backup", SERVICE_CRON, &kernel_of_loops, 3, 1, 4, DAY_NS, 0},
    {0},
};

const struct brief_program brief_programs[] = {
    {"cc1plus", "ci-runner", &compiler, 3, 1.5, 6, 5000},
    {"gcc", "ci-runner", &tool, 3, 0.003, 0, 5000},
    {"as", "ci-runner", &server, 3, 0.04, 3, 0},
    {"sh", "ci-runner", &tool, 12, 0.002, 0, 0},
    {"sed", "ci-runner", &tool, 6, 0.003, 3, 0},
    {"python3", "ci-runner", &application, 1, 0.3, 5, 40},
    {"grep", "healthcheck", &tool, 8, 0.004, 1, 0},
    {"curl", "healthcheck", &server, 4, 0.015, 24, 0},
    {"ls", "healthcheck", &tool, 5, 0.004, 2, 0},
    {"sort", "healthcheck", &tool, 5, 0.003, 0, 0},
    {0},
};
