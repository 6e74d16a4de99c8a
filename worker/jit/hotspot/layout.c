#include "worker/jit/hotspot/layout.h"

#include <glib.h>

#define HOTSPOT_ROW(member, name, first, last) \
    {name, offsetof(struct hotspot_layout, member), first, last},

static const struct {
    const char *name;
    uint16_t offset;
    uint8_t first_version;
    uint8_t last_version;
} fields[] = {HOTSPOT_FIELDS(HOTSPOT_ROW, HOTSPOT_ROW)};

/* A release in between may have all the fields, and still mean something else by one of them. */
static bool is_supported(unsigned version)
{
    return version == 11 || version == 17 || version == 21 || version == 25;
}

/* The first Java thread is listed after the heap and its counters have been set up. */
static bool has_started(const struct jvm *jvm, const struct vm_structs *structs)
{
    uint64_t address;
    return vm_structs_find(structs, "Threads::_number_of_threads", &address) &&
           process_memory_int(jvm->memory, address);
}

static unsigned read_version(const struct jvm *jvm, const struct vm_structs *structs)
{
    /* Up to JDK 8, the virtual machine had numbers of its own, with 25 for JDK 8. */
    uint64_t address;
    if (!vm_structs_find(structs, "Abstract_VM_Version::_vm_security_version", &address))
        return 8;
    vm_structs_find(structs, "Abstract_VM_Version::_vm_major_version", &address);
    return process_memory_int(jvm->memory, address);
}

bool hotspot_layout_read(struct jvm *jvm, const struct vm_symbols *symbols, char **refusal)
{
    scoped(vm_structs) structs = vm_structs_read(jvm->memory, symbols);
    if (process_memory_has_failed(jvm->memory) || !has_started(jvm, structs))
        return false;

    unsigned version = jvm->layout.version = read_version(jvm, structs);
    if (!is_supported(version)) {
        *refusal = g_strdup_printf("profd reads JDK 11, 17, 21 and 25, and this is %u%s", version,
                                   version == 8 ? " or older" : "");
        return false;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
        uint64_t *member = (uint64_t *)((char *)&jvm->layout + fields[i].offset);
        if (version >= fields[i].first_version && version <= fields[i].last_version &&
            !vm_structs_find(structs, fields[i].name, member)) {
            *refusal = g_strdup_printf("this build of JDK %u does not describe its %s", version,
                                       fields[i].name);
            return false;
        }
    }
    return true;
}

uint32_t jvm_read_compressed(const struct jvm *jvm, uint64_t *address)
{
    /* From JDK 21 on, no byte is 0. */
    unsigned excluded = jvm->layout.version >= 21;
    uint32_t sum = 0;
    for (unsigned i = 0; i < 5; i++) {
        uint32_t byte = process_memory_byte(jvm->memory, (*address)++);
        sum += (byte - excluded) << (6 * i);
        if (byte < 192)
            break;
    }
    return sum;
}
