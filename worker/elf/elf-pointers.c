#include "worker/elf/elf-pointers.h"

#include "common/byte-cursor.h"

/* Larger tables are skipped, because a sparse file could claim any size. The limit allows eleven
 * million relocations. */
#define SECTION_MAX_BYTES (256u << 20)

static bool next_section(struct elf_pointers *pointers)
{
    Elf *elf = pointers->file->elf;
    GElf_Shdr header;
    while ((pointers->section = elf_nextscn(elf, pointers->section))) {
        if (gelf_getshdr(pointers->section, &header) && header.sh_type == SHT_RELA &&
            (header.sh_flags & SHF_ALLOC) && header.sh_size <= SECTION_MAX_BYTES) {
            pointers->relocations = elf_file_table(pointers->section);
            pointers->symbols = elf_file_table(elf_getscn(elf, header.sh_link));
            pointers->index = 0;
            return true;
        }
    }
    return false;
}

bool elf_pointers_next(struct elf_pointers *pointers)
{
    do {
        GElf_Rela relocation;
        while (gelf_getrela(pointers->relocations, pointers->index++, &relocation)) {
            GElf_Sym symbol = {0};
            int number = (int)GELF_R_SYM(relocation.r_info);
            if (GELF_R_TYPE(relocation.r_info) == 0 ||
                (number && (!gelf_getsym(pointers->symbols, number, &symbol) ||
                            symbol.st_shndx == SHN_UNDEF)))
                continue;
            pointers->address = relocation.r_offset;
            pointers->value = symbol.st_value + relocation.r_addend;
            return true;
        }
    } while (next_section(pointers));
    return false;
}

void elf_pointers_read(const struct elf_file *file, uint64_t address, uint64_t *words, size_t count)
{
    struct byte_cursor bytes = {0};
    bytes.bytes = elf_file_bytes(file, address, &bytes.size);
    for (size_t i = 0; i < count; i++)
        words[i] = byte_cursor_unsigned(&bytes, sizeof *words);

    for (struct elf_pointers pointers = {.file = file}; elf_pointers_next(&pointers);) {
        uint64_t distance = pointers.address - address;
        if (distance % sizeof *words == 0 && distance / sizeof *words < count)
            words[distance / sizeof *words] = pointers.value;
    }
}
