/* The function symbols of a file, from all of its symbol tables. */
#pragma once

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>

struct symbol {
    const char *name; /* as the table has it: the most public of its aliases */
    uint64_t address;
    uint32_t size;
    const char *file; /* of a static function: the source file that was compiled, or NULL */
    bool is_public;   /* no other function of the program can have its name */
};

/* Reads .symtab and .dynsym of each of `files`, which it borrows. A NULL among them is skipped. */
struct symbol_table *symbol_table_new(Elf *const *files, size_t count);
void symbol_table_free(struct symbol_table *table);

/* The symbol whose size covers `address`. For a piece or a copy of a function (foo.cold,
 * foo.isra.0), that function's symbol, which lies elsewhere. */
bool symbol_table_find(struct symbol_table *table, uint64_t address, struct symbol *symbol);

/* The same for assembly whose symbol has no size, and so reaches until the next one. False in a
 * stripped file, where the next function may have no symbol. */
bool symbol_table_find_label(const struct symbol_table *table, uint64_t address,
                             struct symbol *symbol);

/* The name of the symbol that starts exactly at `address`, even one without a size, or NULL. */
const char *symbol_table_name_at(const struct symbol_table *table, uint64_t address);

/* Renames what symbol_table_find() gave to `name`, if that is an alias and no less public. */
void symbol_table_prefer(const struct symbol_table *table, struct symbol *symbol, const char *name);

/* The resolvers of indirect functions, as struct symbol, the most public first. */
GArray *symbol_table_list_indirect(const struct symbol_table *table);
