/* The function symbols of a file, from all of its symbol tables. */
#pragma once

#include <gelf.h>
#include <glib.h>
#include <stdbool.h>

struct symbol {
    const char *name; /* still mangled; of several aliases, the one that a programmer would call */
    uint64_t address;
    uint32_t size;
    const char *file; /* the source file of a static function, or NULL */
    bool is_public;   /* no other function of the program can have its name */
};

/* Reads .symtab and .dynsym of each of `files`, and borrows the files. NULL entries are skipped. */
struct symbol_table *symbol_table_new(Elf *const *files, size_t count);
void symbol_table_free(struct symbol_table *table);

/* Finds the symbol that covers `address`. For a part or a copy of a function (foo.cold,
 * foo.isra.0), it gives the original function's symbol, which is at another address. */
bool symbol_table_find(struct symbol_table *table, uint64_t address, struct symbol *symbol);

/* Finds a symbol that has no size, as is common in assembly, and takes it to extend to the next
 * symbol. Returns false in a stripped file, where the next function may have no symbol. */
bool symbol_table_find_label(const struct symbol_table *table, uint64_t address,
                             struct symbol *symbol);

/* The name of the symbol that starts exactly at `address`, even one without a size, or NULL. */
const char *symbol_table_name_at(const struct symbol_table *table, uint64_t address);

/* Whether a function cannot have these bounds: a symbol covers `address`, and none has them. */
bool symbol_table_contradicts(const struct symbol_table *table, uint64_t address, uint32_t size);

/* Renames a result of symbol_table_find() to `name`, if `name` is an alias that ranks as well as
 * the current name, apart from its length. See alias_rank(). */
void symbol_table_prefer(const struct symbol_table *table, struct symbol *symbol, const char *name);

/* Returns the resolvers of indirect functions, as struct symbol. They are sorted by alias_rank(),
 * so the names that a programmer would call come first. */
GArray *symbol_table_list_indirect(const struct symbol_table *table);
