#include "client/model/container-names.h"

#include <glib.h>

#include "common/container-id.h"

/* One for each string id, which may be a container's id, a host name, or both. */
struct use {
    uint32_t latest;     /* of an id: the process entry that has the container's latest host name */
    uint32_t name;       /* of an id: the result */
    uint32_t containers; /* of a host name: how many containers have it */
};

/* A container's host name is set a moment after its first process starts, and may change. So the
 * latest one names the container throughout. */
static struct use *find_uses(const struct dictionary *dictionary)
{
    uint32_t strings = dictionary_count(dictionary, ENTRY_STRING);
    struct use *uses = g_new0(struct use, (size_t)strings + 1);
    for (uint32_t id = 1; id <= dictionary_count(dictionary, ENTRY_PROCESS); id++) {
        const struct process_entry *process = dictionary_process(dictionary, id);
        uint32_t *latest = &uses[process->container].latest;
        if (process->container && process->host_name &&
            (!*latest || process->since_ns >= dictionary_process(dictionary, *latest)->since_ns))
            *latest = id;
    }
    for (uint32_t id = 1; id <= strings; id++)
        if (uses[id].latest)
            uses[dictionary_process(dictionary, uses[id].latest)->host_name].containers++;
    return uses;
}

static uint32_t name_container(struct dictionary *dictionary, const struct use *uses, uint32_t id)
{
    uint32_t host = dictionary_process(dictionary, uses[id].latest)->host_name;
    if (uses[host].containers == 1)
        return host;
    const char *text = dictionary_string(dictionary, id);
    g_autofree char *name = host ? container_name_with_id(dictionary_string(dictionary, host), text)
                                 : container_id_shorten(text);
    return dictionary_add_string(dictionary, name);
}

uint32_t *container_names_new(struct dictionary *dictionary)
{
    uint32_t count = dictionary_count(dictionary, ENTRY_PROCESS);
    uint32_t *names = g_new0(uint32_t, (size_t)count + 1);
    g_autofree struct use *uses = find_uses(dictionary);
    for (uint32_t process = 1; process <= count; process++) {
        uint32_t id = dictionary_process(dictionary, process)->container;
        if (id)
            names[process] = uses[id].name = uses[id].name ?: name_container(dictionary, uses, id);
    }
    return names;
}
