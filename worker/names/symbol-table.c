#include "worker/names/symbol-table.h"

#include <string.h>

#include "common/stream/dictionary.h"
#include "worker/elf/elf-file.h"
#include "worker/names/range-index.h"
#include "worker/names/symbol-name.h"

/* In .gnu.version, this marks an old version that is kept only for programs linked long ago. */
#define VERSION_HIDDEN 0x8000
#define LABEL_MAX_BYTES 4096

struct symbol_details {
    const char *name;
    uint32_t source; /* for a static function, 1 + its file's index in `sources`; otherwise 0 */
    uint16_t label_max_bytes;
    bool local;
    bool hidden; /* not STV_DEFAULT; if also `local`, it was global until linking */
    bool weak;
    bool obsolete;
    bool indirect;
};

struct symbol_table {
    GArray *ranges;     /* values are positions in `details` */
    GArray *details;    /* struct symbol_details */
    GPtrArray *sources; /* const char *: each source file's name, or NULL */
    bool has_static_symbols;

    /* A hash table of `ranges` by the stem of the symbol's name ("foo" for "foo.cold"), built on
     * first use. Both arrays hold 1 + an index in `ranges`, and each chain is in order of
     * address. */
    uint32_t *stem_buckets;
    uint32_t *stem_chains;
};

static const struct range *range_at(const struct symbol_table *table, guint position)
{
    return &g_array_index(table->ranges, struct range, position);
}

static const struct symbol_details *details_of(const struct symbol_table *table,
                                               const struct range *range)
{
    return &g_array_index(table->details, struct symbol_details, range->value);
}

static bool is_code(const GElf_Sym *symbol)
{
    int type = GELF_ST_TYPE(symbol->st_info);
    return symbol->st_shndx != SHN_UNDEF && symbol->st_shndx != SHN_ABS &&
           (type == STT_FUNC || type == STT_GNU_IFUNC || type == STT_NOTYPE);
}

/* Returns how far a symbol without a size may extend, or 0 if it is not in a code section. */
static uint32_t label_max_bytes(Elf *elf, const GElf_Sym *symbol)
{
    GElf_Shdr header;
    if (symbol->st_size || !gelf_getshdr(elf_getscn(elf, symbol->st_shndx), &header) ||
        !(header.sh_flags & SHF_EXECINSTR) || symbol->st_value - header.sh_addr >= header.sh_size)
        return 0;
    return MIN(header.sh_addr + header.sh_size - symbol->st_value, LABEL_MAX_BYTES);
}

static Elf_Data *versions_of(Elf *elf, Elf_Scn *symbols)
{
    GElf_Shdr header;
    for (Elf_Scn *section = elf_nextscn(elf, NULL); section; section = elf_nextscn(elf, section))
        if (gelf_getshdr(section, &header) && header.sh_type == SHT_GNU_versym &&
            header.sh_link == elf_ndxscn(symbols))
            return elf_file_table(section);
    return NULL;
}

/* Whether an STT_FILE symbol names the real source file of the symbols after it. Link-time
 * optimization and Rust invent file names. crtstuff.c is rejected too: it is linked last, so gold
 * lists after it every symbol that the linker made local. */
static bool is_source_name(const char *name)
{
    const char *dot = name ? strrchr(name, '.') : NULL;
    return dot && g_ascii_isalpha(dot[1]) && strcmp(dot, ".o") != 0 &&
           strcmp(name, "crtstuff.c") != 0 && strlen(name) <= STRING_MAX_BYTES;
}

static uint32_t add_source(struct symbol_table *table, const char *name)
{
    g_ptr_array_add(table->sources, is_source_name(name) ? (char *)name : NULL);
    return table->sources->len;
}

static void add_section(struct symbol_table *table, Elf *elf, Elf_Scn *section, size_t strings)
{
    Elf_Data *symbols = elf_file_table(section);
    Elf_Data *versions = versions_of(elf, section);
    uint32_t source = 0;
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(symbols, i, &symbol); i++) {
        /* An STT_FILE symbol names the source file of the local symbols after it. GNU ld puts a
         * nameless one before the symbols that it made local, which have no known file. */
        if (GELF_ST_TYPE(symbol.st_info) == STT_FILE)
            source =
                symbol.st_name ? add_source(table, elf_strptr(elf, strings, symbol.st_name)) : 0;
        if (!is_code(&symbol) || !symbol.st_name)
            continue;

        GElf_Versym version;
        bool local = GELF_ST_BIND(symbol.st_info) == STB_LOCAL;
        bool hidden = GELF_ST_VISIBILITY(symbol.st_other) != STV_DEFAULT;
        struct symbol_details details = {
            .name = elf_strptr(elf, strings, symbol.st_name),
            .source = local && !hidden ? source : 0,
            .label_max_bytes = label_max_bytes(elf, &symbol),
            .local = local,
            .hidden = hidden,
            .weak = GELF_ST_BIND(symbol.st_info) == STB_WEAK,
            .obsolete = gelf_getversym(versions, i, &version) && (version & VERSION_HIDDEN),
            .indirect = GELF_ST_TYPE(symbol.st_info) == STT_GNU_IFUNC,
        };
        if (!details.name || (GELF_ST_TYPE(symbol.st_info) == STT_NOTYPE && !symbol.st_size &&
                              !details.label_max_bytes))
            continue;
        table->has_static_symbols |= details.source != 0;
        /* Each source file has its own specialized copies of a C++ inline function. Their source
         * file is dropped, so that they all count as one function. */
        if (details.source && symbol_name_is_external_cpp(details.name))
            details.source = 0;
        range_index_add(table->ranges, symbol.st_value, symbol.st_value + symbol.st_size,
                        table->details->len);
        g_array_append_val(table->details, details);
    }
}

static void add_file(struct symbol_table *table, Elf *elf)
{
    GElf_Shdr header;
    for (Elf_Scn *section = elf_nextscn(elf, NULL); section; section = elf_nextscn(elf, section))
        if (gelf_getshdr(section, &header) &&
            (header.sh_type == SHT_SYMTAB || header.sh_type == SHT_DYNSYM))
            add_section(table, elf, section, header.sh_link);
}

struct symbol_table *symbol_table_new(Elf *const *files, size_t count)
{
    struct symbol_table *table = g_new0(struct symbol_table, 1);
    table->ranges = range_index_new();
    table->details = g_array_new(FALSE, FALSE, sizeof(struct symbol_details));
    table->sources = g_ptr_array_new();
    for (size_t i = 0; i < count; i++)
        if (files[i])
            add_file(table, files[i]);
    range_index_sort(table->ranges);
    return table;
}

void symbol_table_free(struct symbol_table *table)
{
    g_array_unref(table->ranges);
    g_array_unref(table->details);
    g_ptr_array_unref(table->sources);
    g_free(table->stem_buckets);
    g_free(table->stem_chains);
    g_free(table);
}

/* The alias that a programmer would call gets the lowest rank: free, and not cfree or
 * __libc_free. */
static uint64_t alias_rank(const struct symbol_details *symbol)
{
    const char *name = symbol_name_unprefixed(symbol->name);
    size_t length = strcspn(name, "@");
    bool obsolete = symbol->obsolete || (name[length] == '@' && name[length + 1] != '@');
    const size_t by_weight[] = {
        !symbol->indirect,
        symbol->local && !symbol->hidden,
        strspn(name, "_"),
        symbol->local,
        obsolete,
        symbol->weak,
        length,
    };
    uint64_t score = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(by_weight); i++)
        score = score << 8 | MIN(by_weight[i], UINT8_MAX);
    return score;
}

static bool is_better_alias(const struct symbol_details *a, const struct symbol_details *b)
{
    uint64_t a_score = alias_rank(a), b_score = alias_rank(b);
    return a_score != b_score ? a_score < b_score : strcmp(a->name, b->name) < 0;
}

static bool same_bounds(const struct range *a, const struct range *b)
{
    return a->start == b->start && a->size == b->size;
}

static guint first_alias(const struct symbol_table *table, const struct range *range)
{
    guint position = range - range_at(table, 0);
    while (position > 0 && same_bounds(range_at(table, position - 1), range))
        position--;
    return position;
}

static const struct range *best_alias(const struct symbol_table *table, const struct range *range)
{
    for (guint position = first_alias(table, range); position < table->ranges->len; position++) {
        const struct range *alias = range_at(table, position);
        if (!same_bounds(alias, range))
            break;
        if (is_better_alias(details_of(table, alias), details_of(table, range)))
            range = alias;
    }
    return range;
}

static bool is_public(const struct symbol_details *symbol)
{
    return symbol_name_is_external_cpp(symbol->name) ||
           (!symbol->local && !symbol_name_was_private(symbol->name));
}

static struct symbol symbol_of(const struct symbol_table *table, const struct range *range)
{
    const struct symbol_details *details = details_of(table, range);
    return (struct symbol){details->name, range->start, range->size,
                           details->source ? table->sources->pdata[details->source - 1] : NULL,
                           is_public(details)};
}

static uint32_t *stem_bucket(const struct symbol_table *table, const char *name)
{
    uint32_t hash = 0;
    for (size_t i = symbol_name_stem_length(name); i > 0; i--)
        hash = hash * 33 + (uint8_t)name[i - 1];
    return &table->stem_buckets[hash % table->ranges->len];
}

static void index_stems(struct symbol_table *table)
{
    table->stem_buckets = g_new0(uint32_t, table->ranges->len);
    table->stem_chains = g_new0(uint32_t, table->ranges->len);
    for (guint i = table->ranges->len; i > 0; i--) {
        uint32_t *bucket = stem_bucket(table, details_of(table, range_at(table, i - 1))->name);
        table->stem_chains[i - 1] = *bucket;
        *bucket = i;
    }
}

/* Ranks a symbol as the original of a copy such as foo.isra.0. Later values are better. */
enum relation {
    RELATION_NONE,
    RELATION_COLD_PIECE,
    RELATION_COPY,
    RELATION_SHARED_ORIGINAL,
    RELATION_ORIGINAL
};

static enum relation relation(const struct symbol_details *copy, const struct symbol_details *other)
{
    size_t length = symbol_name_stem_length(copy->name);
    if (other->indirect || symbol_name_stem_length(other->name) != length ||
        memcmp(copy->name, other->name, length) != 0)
        return RELATION_NONE;

    bool original = other->name[length] != '.';
    if (other->source != copy->source)
        return original && !other->source ? RELATION_SHARED_ORIGINAL : RELATION_NONE;
    if (original)
        return RELATION_ORIGINAL;
    return strstr(other->name + length, ".cold") ? RELATION_COLD_PIECE : RELATION_COPY;
}

static uint64_t distance_in_table(const struct range *a, const struct range *b)
{
    return a->value > b->value ? a->value - b->value : b->value - a->value;
}

/* Finds the function that a part or a copy was made from. If the compiler kept only copies, the
 * first copy represents them all. `strip -g` removes the names of source files but keeps each
 * file's symbols together, so among several originals the nearest in the table is chosen. */
static const struct range *original_of(struct symbol_table *table, const struct range *range)
{
    const struct symbol_details *copy = details_of(table, range);
    if (copy->name[symbol_name_stem_length(copy->name)] != '.')
        return range;
    if (!table->stem_buckets)
        index_stems(table);

    const struct range *found = range;
    enum relation best = RELATION_NONE;
    for (uint32_t i = *stem_bucket(table, copy->name); i; i = table->stem_chains[i - 1]) {
        const struct range *other = range_at(table, i - 1);
        enum relation related =
            other->size ? relation(copy, details_of(table, other)) : RELATION_NONE;
        if (related > best || (related == RELATION_ORIGINAL &&
                               distance_in_table(other, range) < distance_in_table(found, range))) {
            best = related;
            found = other;
        }
    }
    return best_alias(table, found);
}

bool symbol_table_find(struct symbol_table *table, uint64_t address, struct symbol *symbol)
{
    const struct range *range = range_index_find(table->ranges, address);
    if (!range)
        return false;
    *symbol = symbol_of(table, original_of(table, best_alias(table, range)));
    return true;
}

bool symbol_table_find_label(const struct symbol_table *table, uint64_t address,
                             struct symbol *symbol)
{
    guint count = range_index_count_started(table->ranges, address);
    if (!table->has_static_symbols || count == 0)
        return false;
    const struct range *label = range_at(table, count - 1);
    uint64_t size = details_of(table, label)->label_max_bytes;
    if (count < table->ranges->len)
        size = MIN(size, range_at(table, count)->start - label->start);
    if (range_index_find(table->ranges, label->start))
        return false;
    *symbol = (struct symbol){
        .name = symbol_table_name_at(table, label->start), .address = label->start, .size = size};
    return address - label->start < size;
}

const char *symbol_table_name_at(const struct symbol_table *table, uint64_t address)
{
    const struct range *range = range_index_starting_at(table->ranges, address);
    return range ? details_of(table, best_alias(table, range))->name : NULL;
}

bool symbol_table_contradicts(const struct symbol_table *table, uint64_t address, uint32_t size)
{
    for (guint i = range_index_count_started(table->ranges, address);
         i > 0 && range_at(table, i - 1)->start == address; i--)
        if (range_at(table, i - 1)->size == size)
            return false;
    return size && range_index_find(table->ranges, address);
}

void symbol_table_prefer(const struct symbol_table *table, struct symbol *symbol, const char *name)
{
    const struct range *range = range_index_starting_at(table->ranges, symbol->address);
    range = range ? best_alias(table, range) : NULL;
    if (!range || details_of(table, range)->name != symbol->name)
        return;
    /* The lowest byte of a rank is the name's length, which only breaks ties. */
    uint64_t best = alias_rank(details_of(table, range)) >> 8;
    for (guint i = first_alias(table, range);
         i < table->ranges->len && same_bounds(range_at(table, i), range); i++) {
        const struct symbol_details *alias = details_of(table, range_at(table, i));
        if (strcmp(alias->name, name) == 0 && alias_rank(alias) >> 8 == best)
            symbol->name = alias->name;
    }
}

static int compare_alias_ranks(const void *left, const void *right, void *table)
{
    const struct symbol_details *a = details_of(table, *(const struct range *const *)left);
    const struct symbol_details *b = details_of(table, *(const struct range *const *)right);
    return is_better_alias(b, a) - is_better_alias(a, b);
}

GArray *symbol_table_list_indirect(const struct symbol_table *table)
{
    g_autoptr(GPtrArray) ranges = g_ptr_array_new();
    for (guint i = 0; i < table->ranges->len; i++)
        if (details_of(table, range_at(table, i))->indirect)
            g_ptr_array_add(ranges, (void *)range_at(table, i));
    g_ptr_array_sort_with_data(ranges, compare_alias_ranks, (void *)table);

    GArray *symbols = g_array_new(FALSE, FALSE, sizeof(struct symbol));
    for (guint i = 0; i < ranges->len; i++) {
        struct symbol symbol = symbol_of(table, ranges->pdata[i]);
        g_array_append_val(symbols, symbol);
    }
    return symbols;
}
