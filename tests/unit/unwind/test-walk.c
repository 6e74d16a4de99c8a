/* Compares the unwind rules that are derived from instructions alone with the C library's own
 * CFI. */
#include <dlfcn.h>
#include <fcntl.h>

#include "worker/arch/x86-64/instruction.h"
#include "worker/arch/x86-64/no-cfi.h"
#include "worker/rules/cfi-row.h"

#define STRIDE_BYTES 2048
#define INSTRUCTION_STRIDE 7

struct tally {
    unsigned functions;
    unsigned undecoded;
    unsigned asked;
    unsigned unanswered;
    unsigned compared;
    unsigned wrong;
};

static bool saves_frame_pointer_first(const struct rule_builder *truth)
{
    for (size_t i = 0; i < truth->rule.n_recoveries; i++)
        if (truth->recoveries[i].target == REGISTER_FP)
            return truth->recoveries[i].offset == -16;
    return false;
}

static void compare_at(struct function_finder *finder, Dwarf_CFI *cfi, uint64_t address,
                       const struct instruction *call, struct tally *tally)
{
    struct rule_builder truth;
    struct rule_builder derived;
    uint64_t start;
    uint64_t end;
    if (!cfi_row_read(cfi, call ? address - 1 : address, &truth, &start, &end) ||
        truth.rule.kind != PROFD__RULE__KIND__CALL || truth.recoveries[0].n_opcodes)
        return;
    tally->asked++;
    no_cfi_build_rule(finder, address, call, &derived);
    if (derived.rule.kind == PROFD__RULE__KIND__STOP) {
        tally->unanswered++;
    } else if (derived.rule.kind == PROFD__RULE__KIND__FRAME_POINTER) {
        tally->wrong += !saves_frame_pointer_first(&truth);
    } else if (derived.recoveries[0].source == truth.recoveries[0].source) {
        tally->compared++;
        if (derived.recoveries[0].offset != truth.recoveries[0].offset) {
            g_test_message("wrong at %#" G_GINT64_MODIFIER "x", address);
            tally->wrong++;
        }
    }
}

static void compare_function(struct function_finder *finder, Dwarf_CFI *cfi, uint64_t address,
                             uint64_t end, struct tally *tally)
{
    struct instruction instruction;
    for (unsigned i = 0;
         address < end && instruction_decode(function_finder_file(finder), address, &instruction);
         i++) {
        if (instruction_flow(&instruction) == FLOW_CALL)
            compare_at(finder, cfi, instruction.next, &instruction, tally);
        else if (i % INSTRUCTION_STRIDE == 0 && !instruction_is_padding(&instruction))
            compare_at(finder, cfi, address, NULL, tally);
        address = instruction.next;
    }
    tally->functions++;
    tally->undecoded += address != end;
}

static void test_against_libc(void)
{
    Dl_info libc;
    g_assert_true(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &libc));
    scoped(elf_file) file = elf_file_open(open(libc.dli_fname, O_RDONLY | O_CLOEXEC), NULL);
    GElf_Shdr text;
    g_assert_nonnull(gelf_getshdr(elf_file_section(file, ".text"), &text));
    Dwarf_CFI *cfi = dwarf_getcfi_elf(file->elf);

    scoped(function_finder) finder = function_finder_new(file);
    struct tally tally = {0};
    for (uint64_t address = text.sh_addr; address < text.sh_addr + text.sh_size;) {
        uint64_t start;
        if (elf_file_function_bounds(file, address, &start, &address))
            compare_function(finder, cfi, start, address, &tally);
        address += STRIDE_BYTES;
    }
    dwarf_cfi_end(cfi);

    g_test_message("%u functions, %u not decoded; %u asked, %u unanswered; %u compared, %u wrong",
                   tally.functions, tally.undecoded, tally.asked, tally.unanswered, tally.compared,
                   tally.wrong);
    g_assert_cmpuint(tally.compared, >, 1000);
    g_assert_cmpuint(tally.undecoded, <, tally.functions / 20);
    g_assert_cmpuint(tally.unanswered, <, tally.asked / 15);
    g_assert_cmpuint(tally.wrong, <=, tally.compared / 5000);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/walk/agrees-with-cfi", test_against_libc);
    return g_test_run();
}
