/* Decodes x86-64 PLT stubs, in the several forms that linkers write. */
#include <string.h>

#include "common/byte-cursor.h"
#include "worker/arch/arch.h"
#include "worker/arch/x86-64/retpoline.h"

#define STUB_BYTES 16
#define SHORT_STUB_BYTES 8
#define LAZY_RETPOLINE_OFFSET 13

#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define BND_PREFIX "\xf2"
#define MOVE_TO_R11 "\x41\xbb"
#define JUMP_THROUGH_SLOT "\xff\x25"
#define LOAD_SLOT_TO_R11 "\x4c\x8b\x1d"
#define PUSH_NUMBER "\x68"
#define TWO_BYTE_NOP "\x66\x90"

static struct byte_cursor code_at(const struct elf_file *file, uint64_t address)
{
    struct byte_cursor code = {0};
    code.bytes = elf_file_bytes(file, address, &code.size);
    return code;
}

static bool take(struct byte_cursor *code, const char *bytes)
{
    size_t size = strlen(bytes);
    if (!code->bytes || size > code->size - code->position ||
        memcmp(code->bytes + code->position, bytes, size) != 0)
        return false;
    code->position += size;
    return true;
}

unsigned arch_plt_stub_bytes(const struct elf_file *file, uint64_t address, unsigned *header_bytes)
{
    *header_bytes = 0;
    if (file->header.e_machine != EM_X86_64)
        return 0;
    /* With retpolines, lld has one layout for lazy binding and one without. */
    struct retpoline retpoline;
    bool is_lazy = retpoline_find(file, address + LAZY_RETPOLINE_OFFSET, &retpoline);
    if (is_lazy || retpoline_find(file, address, &retpoline)) {
        *header_bytes = (is_lazy ? 3 : 2) * STUB_BYTES;
        return (is_lazy ? 2 : 1) * STUB_BYTES;
    }
    struct byte_cursor code = code_at(file, address);
    take(&code, BND_PREFIX);
    if (!take(&code, JUMP_THROUGH_SLOT))
        return STUB_BYTES;
    byte_cursor_signed(&code, 4);
    return take(&code, TWO_BYTE_NOP) || take(&code, "\x90") ? SHORT_STUB_BYTES : STUB_BYTES;
}

bool arch_plt_find_slot(const struct elf_file *file, uint64_t stub, uint64_t *slot)
{
    struct byte_cursor code = code_at(file, stub);
    /* In a file with a .plt.sec, the stubs in .plt serve only for lazy binding. They push the
     * number of a relocation. */
    if (take(&code, ENDBR64) && take(&code, PUSH_NUMBER)) {
        Elf_Data *relocations = elf_file_table(elf_file_section(file, ".rela.plt"));
        GElf_Rela relocation;
        if (!gelf_getrela(relocations, byte_cursor_signed(&code, 4), &relocation))
            return false;
        *slot = relocation.r_offset;
        return !code.failed;
    }

    if (take(&code, MOVE_TO_R11))
        byte_cursor_signed(&code, 4);
    take(&code, BND_PREFIX);
    if (!take(&code, JUMP_THROUGH_SLOT) && !take(&code, LOAD_SLOT_TO_R11))
        return false;
    int64_t distance = byte_cursor_signed(&code, 4);
    *slot = stub + code.position + distance;
    return !code.failed;
}

enum slot_kind arch_slot_kind(const GElf_Rela *relocation)
{
    unsigned type = GELF_R_TYPE(relocation->r_info);
    if (type == R_X86_64_IRELATIVE)
        return SLOT_IFUNC;
    return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT ? SLOT_SYMBOL : SLOT_OTHER;
}
