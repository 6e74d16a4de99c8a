#include "daemon/modules/kernel/kernel-build-id.h"

#include <elf.h>
#include <glib.h>
#include <string.h>

static size_t padded(Elf64_Word size)
{
    return ((size_t)size + 3) / 4 * 4;
}

char *kernel_build_id_read(const char *notes_path)
{
    g_autofree char *notes = NULL;
    size_t size = 0;
    g_file_get_contents(notes_path, &notes, &size, NULL);
    Elf64_Nhdr note;
    for (size_t start = 0, end; start + sizeof note <= size; start = end) {
        memcpy(&note, notes + start, sizeof note);
        size_t name = start + sizeof note;
        size_t value = name + padded(note.n_namesz);
        end = value + padded(note.n_descsz);
        if (end > size || note.n_type != NT_GNU_BUILD_ID || note.n_namesz != sizeof ELF_NOTE_GNU ||
            memcmp(notes + name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) != 0)
            continue;
        GString *digits = g_string_new(NULL);
        for (size_t i = 0; i < note.n_descsz; i++)
            g_string_append_printf(digits, "%02x", (uint8_t)notes[value + i]);
        return g_string_free(digits, FALSE);
    }
    return NULL;
}
