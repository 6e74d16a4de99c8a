#include "client/push/series-key.h"

#include <string.h>

#include "client/model/thread-groups.h"
#include "client/model/workload-name.h"
#include "common/clock.h"
#include "common/container-cgroup.h"
#include "common/container-id.h"

/* A label names a service only once its process is this old, or if the container began with it. */
#define LASTING_NS (10 * NS_PER_S)
#define CONTAINER_START_NS (2 * NS_PER_S)

/* The starts of services whose cgroup may hold many containers, and whose name says nothing about
 * them. A service such as "podman-shop.service" runs one container, and is not among them. */
static const char *const managers[] = {
    "user@",           "containerd.service", "docker.service", "crio.service",   "podman.service",
    "kubelet.service", "k3s.service",        "k3s-agent.",     "rke2-server.",   "rke2-agent.",
    "snap.docker.",    "snap.lxd.",          "snap.k8s.",      "snap.microk8s.", NULL};
/* The label of any other program is a file that it works on, or a role within one service. */
static const char *const interpreters[] = {"java", "python", "pypy", "node", "deno", "bun",
                                           "ruby", "perl",   "php",  "lua",  NULL};

static bool has_any_prefix(const char *text, const char *const *prefixes)
{
    for (; *prefixes; prefixes++)
        if (g_str_has_prefix(text, *prefixes))
            return true;
    return false;
}

static bool is_init(const struct process_entry *process)
{
    for (size_t level = 0; level < NESTED_NAMESPACES_MAX; level++)
        if (process->nested[level].id == 1)
            return true;
    return false;
}

static bool label_names_service(const struct dictionary *dictionary,
                                const struct process_entry *process, int64_t time_ns)
{
    const char *label = dictionary_string(dictionary, process->label);
    if (!has_any_prefix(label, interpreters) || strstr(label, ": "))
        return false;
    const struct process_entry *parent = dictionary_process(dictionary, process->parent);
    return is_init(process) || process->start_ns < time_ns - LASTING_NS ||
           (is_init(parent) && process->start_ns - CONTAINER_START_NS < parent->start_ns);
}

/* Makes "crio-conmon.scope" of "crio-conmon-ID.scope", the unit of a container's monitor. */
static void drop_id(char *unit)
{
    char *dash = strrchr(unit, '-');
    if (dash && strspn(dash + 1, "0123456789abcdef") == CONTAINER_ID_DIGITS &&
        strcmp(dash + 1 + CONTAINER_ID_DIGITS, ".scope") == 0)
        memmove(dash, dash + 1 + CONTAINER_ID_DIGITS, sizeof ".scope");
}

/* True if systemd runs in the container, and the cgroup's unit is one of its own. */
static bool has_unit_within_container(const char *cgroup)
{
    struct cgroup_container container = cgroup_container_find(cgroup);
    g_autofree char *id = container.id;
    g_autofree char *unit = cgroup_unit(cgroup + container.path_bytes);
    return id && *unit;
}

struct series_key series_key_of(struct dictionary *dictionary, uint32_t id, int64_t time_ns)
{
    const struct process_entry *process = dictionary_process(dictionary, id);
    const char *cgroup = dictionary_string(dictionary, process->cgroup);
    g_autofree char *unit = cgroup_unit(cgroup);
    drop_id(unit);
    bool is_service = g_str_has_suffix(unit, ".service");
    /* A scope is named after one login or container, so its name would not aggregate across
     * machines. */
    struct series_key key = {.process = process->name, .service = process->name};
    if (is_service || !process->container)
        key.unit = dictionary_add_string(dictionary, unit);
    if (is_service) {
        g_autofree char *service = g_strndup(unit, strlen(unit) - strlen(".service"));
        key.service = dictionary_add_string(dictionary, service);
    }
    if (!process->container)
        return key;

    /* A service that runs one container, or that sandboxes itself, stays that service. */
    bool is_within = has_unit_within_container(cgroup);
    if (is_service && !is_within && !has_any_prefix(unit, managers))
        return key;
    g_autofree char *workload = workload_name_of_host(
        dictionary_string(dictionary, dictionary_host_name(dictionary, process)));
    key.container = dictionary_add_string(dictionary, workload);
    if (is_service && is_within)
        return key;
    key.service = key.container
                      ?: label_names_service(dictionary, process, time_ns) ? process->label
                                                                           : process->name;
    return key;
}
