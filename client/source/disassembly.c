#include "client/source/disassembly.h"

#include <capstone.h>
#include <inttypes.h>

#include "client/names/address-map.h"
#include "client/source/binary.h"
#include "common/error.h"

#define DISASSEMBLY_MAX_INSTRUCTIONS 200000
#define STUB_BYTES 16

struct sampled_address {
    uint64_t address;
    const struct location_heat *location;
};

/* A contiguous range of code with samples: the function, a .cold part of it, or a function that it
 * was inlined into. */
struct code_block {
    struct code_range range;
    uint32_t inlined_line; /* the line that defines the function, if it is inlined here */
    bool inlined;
};

struct disassembly {
    struct listing *listing;
    const struct dictionary *dictionary;
    uint32_t module;
    struct binary *binary;
    csh capstone;
    GArray *hits; /* struct sampled_address, sorted by address */
    guint next_hit;
    GHashTable *names; /* the profile's demangled function names, by address */
    guint decoded;
};

static int compare_hits(const void *left, const void *right)
{
    uint64_t a = ((const struct sampled_address *)left)->address;
    uint64_t b = ((const struct sampled_address *)right)->address;
    return (a > b) - (a < b);
}

static void collect_hits_and_names(struct disassembly *state)
{
    const GArray *locations = state->listing->function->locations;
    struct address_map map = address_map_stated(state->dictionary, state->module);
    for (guint i = 0; i < locations->len; i++) {
        const struct location_heat *heat = &g_array_index(locations, struct location_heat, i);
        const struct location_entry *entry = dictionary_location(state->dictionary, heat->location);
        struct sampled_address hit = {binary_address(state->binary, entry->offset), heat};
        /* Another copy of the build can have its code at other offsets. */
        address_map_find(&map, entry->offset, &hit.address);
        if (entry->module == state->module)
            g_array_append_val(state->hits, hit);
    }
    g_array_sort(state->hits, compare_hits);

    for (uint32_t id = dictionary_count(state->dictionary, ENTRY_FUNCTION); id > 0; id--) {
        const struct function_entry *entry = dictionary_function(state->dictionary, id);
        if (entry->module == state->module && entry->address && entry->name)
            g_hash_table_insert(state->names, GSIZE_TO_POINTER(entry->address),
                                (char *)dictionary_string(state->dictionary, entry->name));
    }
}

static bool find_block(const struct disassembly *state, const struct sampled_address *hit,
                       struct code_block *block)
{
    const struct location_heat *location = hit->location;
    size_t count;
    const struct source_frame *frames =
        dictionary_frames(state->dictionary, location->location, &count);
    const struct function_entry *outer =
        dictionary_function(state->dictionary, count ? frames[0].function : 0);
    *block = (struct code_block){{outer->address, outer->size}, 0, location->inlined};
    if (location->inlined)
        block->inlined_line =
            dictionary_function(state->dictionary, location->source.function)->line;
    return hit->address - outer->address < outer->size ||
           binary_symbol(state->binary, hit->address, &block->range);
}

/* Returns the imported symbol that an instruction refers to through [rip + n], or NULL. */
static const char *import_of(const struct disassembly *state, const cs_insn *decoded)
{
    const cs_x86_op *operand = &decoded->detail->x86.operands[0];
    if (decoded->detail->x86.op_count != 1 || operand->type != X86_OP_MEM ||
        operand->mem.base != X86_REG_RIP)
        return NULL;
    return binary_import(state->binary, decoded->address + decoded->size + operand->mem.disp);
}

/* A PLT stub has no symbol, so it is named after the GOT slot that it jumps through. */
static char *name_stub(const struct disassembly *state, uint64_t address)
{
    size_t size = STUB_BYTES;
    const uint8_t *code = binary_code(state->binary, address, &size);
    cs_insn *decoded = NULL;
    size_t count = code ? cs_disasm(state->capstone, code, size, address, 2, &decoded) : 0;
    size_t jump = count && decoded[0].id == X86_INS_ENDBR64;
    const char *name =
        jump < count && decoded[jump].id == X86_INS_JMP ? import_of(state, &decoded[jump]) : NULL;
    if (count)
        cs_free(decoded, count);
    return name ? g_strconcat(name, "@plt", NULL) : NULL;
}

static char *name_target(const struct disassembly *state, const cs_insn *decoded,
                         struct code_range own)
{
    bool calls = decoded->id && cs_insn_group(state->capstone, decoded, CS_GRP_CALL);
    if (!calls && !(decoded->id && cs_insn_group(state->capstone, decoded, CS_GRP_JUMP)))
        return NULL;
    if (decoded->detail->x86.operands[0].type != X86_OP_IMM)
        return g_strdup(import_of(state, decoded));
    uint64_t target = decoded->detail->x86.operands[0].imm;
    if (!calls && target - own.address < own.size)
        return NULL;

    struct code_range range = {target, 0};
    const char *symbol = binary_symbol(state->binary, target, &range);
    const char *name = g_hash_table_lookup(state->names, GSIZE_TO_POINTER(range.address)) ?: symbol;
    if (!name)
        return name_stub(state, target);
    return target == range.address ? g_strdup(name)
                                   : g_strdup_printf("%s+0x%" PRIx64, name, target - range.address);
}

/* Adds to the instruction the time of the remaining sampled addresses before `end`, and returns
 * true if there were any. They need not equal the instruction's address: a caller's address points
 * into the middle of its call instruction. */
static bool take_heat(struct disassembly *state, struct instruction *instruction, uint64_t end)
{
    guint first = state->next_hit;
    for (; state->next_hit < state->hits->len; state->next_hit++) {
        const struct sampled_address *hit =
            &g_array_index(state->hits, struct sampled_address, state->next_hit);
        if (hit->address >= end)
            break;
        instruction->heat.self_ns += hit->location->heat.self_ns;
        instruction->heat.total_ns += hit->location->heat.total_ns;
        instruction->heat.off_cpu_ns += hit->location->heat.off_cpu_ns;
        instruction->file = hit->location->source.file;
        instruction->line = hit->location->source.line;
    }
    /* With recursion, one stack can count twice for an instruction, so cap the total. */
    instruction->heat.total_ns =
        MIN(instruction->heat.total_ns, state->listing->function->heat.total_ns);
    instruction->heat.off_cpu_ns = MIN(instruction->heat.off_cpu_ns, instruction->heat.total_ns);
    return state->next_hit > first;
}

static void find_line(struct disassembly *state, const struct code_block *block,
                      struct instruction *instruction)
{
    const char *path;
    uint32_t line = binary_line(state->binary, instruction->address, block->inlined_line, &path);
    if (!line || (block->inlined && !block->inlined_line))
        return;
    /* Compare base names: libdw's path may lack the build directory, which the profile's path
     * has. */
    const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
    for (guint i = 0; i < state->listing->files->len && !instruction->line; i++) {
        const struct listing_file *file =
            &g_array_index(state->listing->files, struct listing_file, i);
        g_autofree char *base = g_path_get_basename(file->path);
        if (file->heat->module == state->module && strcmp(base, name) == 0) {
            instruction->file = file->heat->file;
            instruction->line = line;
        }
    }
}

static void add_block(struct disassembly *state, const struct code_block *block)
{
    uint64_t address = block->range.address;
    size_t size = block->range.size;
    const uint8_t *code = binary_code(state->binary, address, &size);
    cs_insn *decoded = cs_malloc(state->capstone);
    bool after_gap = true;
    while (code && state->decoded++ < DISASSEMBLY_MAX_INSTRUCTIONS &&
           cs_disasm_iter(state->capstone, &code, &size, &address, decoded)) {
        struct instruction instruction = {
            .address = decoded->address, .module = state->module, .after_gap = after_gap};
        bool sampled = take_heat(state, &instruction, address);
        if (!sampled)
            find_line(state, block, &instruction);
        after_gap = block->inlined && !sampled && !instruction.line;
        if (after_gap)
            continue;
        instruction.text =
            g_strchomp(g_strdup_printf("%-7s %s", decoded->mnemonic, decoded->op_str));
        instruction.target = name_target(state, decoded, block->range);
        g_array_append_val(state->listing->instructions, instruction);
    }
    cs_free(decoded, 1);
}

static void add_blocks(struct disassembly *state)
{
    while (state->next_hit < state->hits->len) {
        guint first = state->next_hit;
        const struct sampled_address *hit =
            &g_array_index(state->hits, struct sampled_address, first);
        struct code_block block;
        if (find_block(state, hit, &block))
            add_block(state, &block);
        if (state->next_hit > first)
            continue;
        /* No decoded instruction contains this address. Add a placeholder, so that its time is
         * still shown. */
        struct instruction unknown = {
            .address = hit->address, .module = state->module, .after_gap = true};
        take_heat(state, &unknown, hit->address + 1);
        state->next_hit = MAX(state->next_hit, first + 1);
        unknown.text = g_strdup("(not decoded)");
        g_array_append_val(state->listing->instructions, unknown);
    }
}

bool disassembly_add(struct listing *listing, const struct dictionary *dictionary, uint32_t module,
                     const struct module_files *files, GError **error)
{
    const struct module_entry *entry = dictionary_module(dictionary, module);
    scoped(binary) binary =
        binary_open(files, dictionary_string(dictionary, entry->build_id), error);
    if (!binary) {
        g_prefix_error(error, "%s ", dictionary_string(dictionary, entry->path));
        return false;
    }
    g_autoptr(GArray) hits = g_array_new(FALSE, FALSE, sizeof(struct sampled_address));
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    struct disassembly state = {.listing = listing,
                                .dictionary = dictionary,
                                .module = module,
                                .binary = binary,
                                .hits = hits,
                                .names = names};
    cs_err failure = cs_open(CS_ARCH_X86, CS_MODE_64, &state.capstone);
    if (failure)
        return error_set(error, ERROR_FAILED, "cannot disassemble: %s", cs_strerror(failure));
    cs_option(state.capstone, CS_OPT_DETAIL, CS_OPT_ON);
    cs_option(state.capstone, CS_OPT_SKIPDATA, CS_OPT_ON);
    collect_hits_and_names(&state);
    add_blocks(&state);
    cs_close(&state.capstone);
    return true;
}
