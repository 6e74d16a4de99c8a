#include "client/output/export/numbering.h"

uint32_t numbering_add_row(struct intern_table *table, const void *row, size_t key_bytes)
{
    uint32_t hash = intern_table_hash(table, row, key_bytes);
    uint32_t id = intern_table_find(table, row, key_bytes, hash, intern_table_starts_with);
    return id ? id : intern_table_insert(table, row, hash);
}

void string_numbering_init(struct string_numbering *strings)
{
    strings->texts = g_ptr_array_new_with_free_func(g_free);
    strings->indexes = g_hash_table_new(g_str_hash, g_str_equal);
    string_numbering_add(strings, "");
}

void string_numbering_clear(struct string_numbering *strings)
{
    g_hash_table_unref(strings->indexes);
    g_ptr_array_unref(strings->texts);
}

uint32_t string_numbering_add(struct string_numbering *strings, const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    void *index;
    if (g_hash_table_lookup_extended(strings->indexes, valid, NULL, &index))
        return GPOINTER_TO_UINT(index);
    g_hash_table_insert(strings->indexes, valid, GUINT_TO_POINTER(strings->texts->len));
    g_ptr_array_add(strings->texts, g_steal_pointer(&valid));
    return strings->texts->len - 1;
}
