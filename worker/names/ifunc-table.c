/* An ifunc's symbol marks its resolver, which returns the address of an implementation. Reading
 * the resolver finds those even in a stripped library, where they have no symbols. */
#include "worker/names/ifunc-table.h"

#include <string.h>

#include "worker/arch/x86-64/instruction.h"
#include "worker/names/symbol-name.h"

/* glibc has about a hundred, of up to 400 bytes. */
#define RESOLVERS_MAX 16384
#define RESOLVER_MAX_BYTES 2048
#define NAMES_MAX 8 /* of one implementation */
#define IMPLEMENTATIONS_MAX 65536

#define OPCODE_STORE 0x89
#define OPCODE_LEA 0x8d
#define OPCODE_MOVE_CONSTANT 0xb8 /* plus a register */

struct ifunc_table {
    GHashTable *names; /* an implementation's address to a GPtrArray of its ifuncs' names */
};

static bool takes_address(const struct elf_file *file, const struct instruction *instruction,
                          uint64_t *address)
{
    if (instruction->opcode == OPCODE_LEA && instruction->rm == OPERAND_RIP) {
        *address = instruction->next + instruction->displacement;
        return true;
    }
    *address = instruction->immediate;
    return file->header.e_type == ET_EXEC && (instruction->opcode & ~7u) == OPCODE_MOVE_CONSTANT;
}

/* An address that is passed on or stored may be a callback's, or that of another function. */
static bool may_escape(const struct instruction *instruction, const struct symbol *resolver)
{
    enum flow flow = instruction_flow(instruction);
    if (flow == FLOW_JUMP)
        return instruction->next + instruction->immediate - resolver->address >= resolver->size;
    return flow == FLOW_CALL || flow == FLOW_JUMP_INDIRECT ||
           (instruction->opcode == OPCODE_STORE && instruction->is_memory);
}

static void add_name(struct ifunc_table *table, void *address, const char *name)
{
    GPtrArray *names = g_hash_table_lookup(table->names, address);
    if (!names && g_hash_table_size(table->names) < IMPLEMENTATIONS_MAX) {
        names = g_ptr_array_new();
        g_hash_table_insert(table->names, address, names);
    }
    if (names && names->len < NAMES_MAX && !g_ptr_array_find(names, name, NULL))
        g_ptr_array_add(names, (void *)name);
}

static void read_resolver(struct ifunc_table *table, const struct elf_file *file,
                          const struct symbol *resolver)
{
    g_autoptr(GPtrArray) taken = g_ptr_array_new();
    struct instruction instruction;
    for (uint64_t at = resolver->address;
         at - resolver->address < MIN(resolver->size, RESOLVER_MAX_BYTES) &&
         instruction_decode(file, at, &instruction);
         at = instruction.next) {
        uint64_t address;
        enum flow flow = instruction_flow(&instruction);
        if (takes_address(file, &instruction, &address)) {
            g_ptr_array_add(taken, GSIZE_TO_POINTER(address));
        } else if (may_escape(&instruction, resolver)) {
            g_ptr_array_set_size(taken, 0);
        } else if (flow == FLOW_RETURN || flow == FLOW_JUMP) {
            for (guint i = 0; i < taken->len; i++)
                add_name(table, taken->pdata[i], resolver->name);
            g_ptr_array_set_size(taken, 0);
        }
    }
}

struct ifunc_table *ifunc_table_new(const struct elf_file *file, const struct symbol_table *symbols)
{
    struct ifunc_table *table = g_new(struct ifunc_table, 1);
    table->names = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    if (file->header.e_machine != EM_X86_64)
        return table;

    g_autoptr(GArray) resolvers = symbol_table_list_indirect(symbols);
    for (guint i = 0; i < MIN(resolvers->len, RESOLVERS_MAX); i++)
        read_resolver(table, file, &g_array_index(resolvers, struct symbol, i));
    return table;
}

void ifunc_table_free(struct ifunc_table *table)
{
    g_hash_table_unref(table->names);
    g_free(table);
}

static char *between_underscores(const char *symbol)
{
    g_autofree char *readable = symbol_name_readable(symbol);
    return g_strconcat("_", readable + strspn(readable, "_"), "_", NULL);
}

static const char *public_name(const struct ifunc_table *table, struct symbol function)
{
    const GPtrArray *names = g_hash_table_lookup(table->names, GSIZE_TO_POINTER(function.address));
    if (!names)
        return NULL;
    /* Code that several share, as memcpy and memmove do, goes to the most public, like an alias. */
    if (!function.name)
        return names->pdata[0];
    g_autofree char *whole = between_underscores(function.name);
    for (guint i = 0; i < names->len; i++) {
        g_autofree char *part = between_underscores(names->pdata[i]);
        if (strstr(whole, part))
            return names->pdata[i];
    }
    return NULL;
}

void ifunc_table_rename(const struct ifunc_table *table, struct symbol *function)
{
    const char *name = public_name(table, *function);
    if (name)
        *function = (struct symbol){name, function->address, function->size, .is_public = true};
}
