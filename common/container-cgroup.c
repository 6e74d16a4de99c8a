/*
 * The cgroups that runtimes make, where ID is 64 hexadecimal digits:
 *
 *                 with systemd's driver           with the cgroupfs driver
 *   Docker        docker-ID.scope                 docker/ID
 *   containerd    cri-containerd-ID.scope         POD/ID, or SLICE:cri-containerd:ID
 *   CRI-O         crio-ID.scope                   POD/crio-ID
 *   Podman        libpod-ID.scope                 libpod_parent/libpod-ID, or libpod-payload-ID
 *   runc, crun    runc-NAME.scope, crun-NAME.scope
 *   LXC, Incus                                    lxc.payload.NAME, or lxc/NAME
 *   nspawn        machine-NAME.scope/payload, or systemd-nspawn@NAME.service/payload
 *
 * Their monitors run outside the container: in libpod-conmon-ID.scope, crio-conmon-ID.scope,
 * lxc.monitor.NAME and supervisor.
 */
#include "common/container-cgroup.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#include "common/container-id.h"

#define NAME_MAX_BYTES 64

/* Returns what lies between `prefix` and `suffix`, or NULL if that is nothing or they are absent.
 */
static char *between(const char *text, const char *prefix, const char *suffix)
{
    size_t around = strlen(prefix) + strlen(suffix);
    if (strlen(text) <= around || !g_str_has_prefix(text, prefix) ||
        !g_str_has_suffix(text, suffix))
        return NULL;
    return g_strndup(text + strlen(prefix), strlen(text) - around);
}

static char *find_hexadecimal_id(const char *parent, const char *name)
{
    size_t length = strlen(name) - (g_str_has_suffix(name, ".scope") ? strlen(".scope") : 0);
    if (length < CONTAINER_ID_DIGITS || strstr(name, "conmon-"))
        return NULL;
    const char *id = name + length - CONTAINER_ID_DIGITS;
    /* Podman names a pod's cgroup by the pod's id alone. */
    bool starts_word = id == name ? strcmp(parent, "libpod_parent") != 0 : !!strchr("-:", id[-1]);
    return starts_word && strspn(id, "0123456789abcdef") == CONTAINER_ID_DIGITS
               ? g_strndup(id, CONTAINER_ID_DIGITS)
               : NULL;
}

/* A virtual machine has a scope in machine.slice too, but no payload. */
static char *find_nspawn_name(const char *slice, const char *unit)
{
    return between(unit, "systemd-nspawn@", ".service")
               ?: between(unit, "machine-", ".scope")
               ?: strcmp(slice, "machine.slice") == 0 ? between(unit, "", ".scope")
                                                      : NULL;
}

static char *find_name(const char *grandparent, const char *parent, const char *name)
{
    if (strcmp(parent, "lxc") == 0 || strcmp(parent, "lxc.payload") == 0)
        return between(name, "", "");
    if (strcmp(name, "payload") == 0)
        return find_nspawn_name(grandparent, parent);
    return between(name, "lxc.payload.", "")
               ?: between(name, "runc-", ".scope")
               ?: between(name, "crun-", ".scope");
}

/* systemd escapes a dash in the name of a machine. */
static char *plain_name(const char *name)
{
    GString *plain = g_string_new(name);
    g_string_replace(plain, "\\x2d", "-", 0);
    return g_string_free(g_string_truncate(plain, NAME_MAX_BYTES), FALSE);
}

struct cgroup_container cgroup_container_find(const char *path)
{
    struct cgroup_container found = {0};
    g_autofree char *id = NULL;
    bool needs_tag = false;
    /* systemd lets a unit's user make cgroups below the unit, and a runtime does so for a
     * container. Above both, only root can. */
    bool is_delegated = false;
    const char *grandparent = "";
    const char *parent = "";
    size_t end = 0;
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    for (char **name = names; *name; name++) {
        end += strlen(*name) + (name != names);
        g_autofree char *digits = find_hexadecimal_id(parent, *name);
        g_autofree char *word = digits ? NULL : find_name(grandparent, parent, *name);
        /* Without a cgroup namespace, systemd in a container repeats the container's path. */
        if (word || (digits && g_strcmp0(digits, id) != 0)) {
            g_free(id);
            id = word ? plain_name(word) : g_steal_pointer(&digits);
            needs_tag = is_delegated || word;
            found.depth++;
            found.path_bytes = end;
        }
        is_delegated |=
            id || g_str_has_suffix(*name, ".service") || g_str_has_suffix(*name, ".scope");
        grandparent = parent;
        parent = *name;
    }
    found.id = needs_tag ? container_id_with_tag(id, path, found.path_bytes) : g_steal_pointer(&id);
    return found;
}
