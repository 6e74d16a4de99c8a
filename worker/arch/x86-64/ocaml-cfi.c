/*
 * Finds where OCaml's CFI is wrong. Its compiler leaves out of the CFI the pop of a frame pointer,
 * and the loading of the stack pointer that raises an exception. And it moves rare calls, such as
 * of the collector, to the end of a function, where they get the row of the code before them.
 *
 * OCaml code is recognised by its instructions, since a stripped program has nothing else to show.
 */
#include "worker/arch/arch.h"
#include "worker/arch/x86-64/path.h"

#define FUNCTION_MAX_BYTES (256u << 10)
#define FRAME_SETUP_BYTES 4 /* push %rbp; mov %rsp,%rbp */

#define OPCODE_PUSH 0x50
#define OPCODE_POP 0x58
#define OPCODE_PUSH_CONSTANT 0x68
#define OPCODE_ARITHMETIC 0x83
#define OPCODE_STORE 0x89
#define OPCODE_LOAD 0x8b
#define OPCODE_CALL 0xe8
#define OPCODE_TEST 0xf7
#define OPCODE_PUSH_MEMORY 0xff

/* The instructions since the last one that does not lead on to the next. */
struct run {
    uint64_t start;
    struct path in_row; /* the effect of those that the row covers */
    bool has_popped;
    bool has_left_stack;
    unsigned copy; /* the register that took the stack pointer before that */
};

static struct run run_start(uint64_t address)
{
    return (struct run){.start = address, .in_row = path_start(0), .copy = REGISTER_SP};
}

static bool is_push_of(const struct instruction *instruction, unsigned number)
{
    return (instruction->opcode & ~7u) == OPCODE_PUSH && instruction->embedded == number;
}

static bool uses_domain(const struct instruction *instruction)
{
    return instruction->is_memory && instruction->rm == OCAML_REGISTER_DOMAIN;
}

/* OCaml's CFI names no saved register. C code would save the register of OCaml's domain before it
 * used it, and would name a frame pointer that it has pushed. */
bool arch_is_ocaml_row(const struct elf_file *file, const struct cfi_row *row)
{
    const Profd__Recovery *cfa = &row->builder.recoveries[0];
    if (row->builder.rule.kind != PROFD__RULE__KIND__CALL || row->builder.rule.n_recoveries != 2 ||
        cfa->n_opcodes || cfa->source != REGISTER_SP ||
        row->function_end - row->function_start > FUNCTION_MAX_BYTES)
        return false;
    struct instruction instruction;
    for (uint64_t here = row->function_start;
         here < row->function_end && instruction_decode(file, here, &instruction) &&
         !is_push_of(&instruction, OCAML_REGISTER_DOMAIN);
         here = instruction.next)
        if (uses_domain(&instruction) || (is_push_of(&instruction, REGISTER_FP) &&
                                          cfa->offset > WORD_BYTES && here < row->row_start))
            return true;
    return false;
}

static uint64_t skip_frame_setup(const struct elf_file *file, uint64_t function)
{
    struct instruction first;
    bool has_setup = instruction_decode(file, function, &first) && is_push_of(&first, REGISTER_FP);
    return function + (has_setup ? FRAME_SETUP_BYTES : 0);
}

/* The runtime's functions that raise begin by testing whether backtraces are wanted. */
static bool is_raise(const struct elf_file *file, uint64_t function)
{
    struct instruction test;
    return instruction_decode(file, skip_frame_setup(file, function), &test) &&
           test.opcode == OPCODE_TEST && uses_domain(&test);
}

/* The runtime's function for an index out of bounds names a C function, and jumps on to call it. */
static bool is_bound_error(const struct elf_file *file, uint64_t function)
{
    struct instruction load;
    struct instruction jump;
    return instruction_decode(file, skip_frame_setup(file, function), &load) &&
           load.rm == OPERAND_RIP && load.reg == REGISTER_AX &&
           instruction_decode(file, load.next, &jump) && instruction_flow(&jump) == FLOW_JUMP;
}

static bool calls(const struct elf_file *file, const struct instruction *instruction,
                  bool (*is_wanted)(const struct elf_file *, uint64_t function))
{
    return instruction->opcode == OPCODE_CALL &&
           is_wanted(file, instruction->next + instruction->immediate);
}

static void run_apply(const struct elf_file *file, struct run *run, uint64_t here,
                      const struct instruction *instruction)
{
    enum flow flow = instruction_flow(instruction);
    if (flow >= FLOW_JUMP || calls(file, instruction, is_raise) ||
        (here == run->start && calls(file, instruction, is_bound_error))) {
        *run = run_start(instruction->next);
        return;
    }
    if (flow == FLOW_NEXT)
        path_apply(&run->in_row, instruction);

    run->has_popped |= (instruction->opcode & ~7u) == OPCODE_POP;
    bool is_move = instruction->opcode == OPCODE_STORE && !instruction->is_memory;
    if (is_move && instruction->reg == REGISTER_SP && !run->has_left_stack)
        run->copy = instruction->rm;
    else if (instruction->opcode == OPCODE_LOAD && instruction->reg == REGISTER_SP)
        run->has_left_stack = uses_domain(instruction);
    else if (!instruction->is_memory && instruction->rm == REGISTER_SP &&
             (is_move || instruction->opcode == OPCODE_ARITHMETIC))
        run->has_left_stack = false;
}

/* A detour is a call and a jump back, perhaps with a push and a pop around the call. If the run is
 * one, the right row is that of the place that it jumps back to. */
static bool follow_detour(const struct elf_file *file, const struct cfi_row *row, uint64_t start,
                          uint64_t address, struct cfa_correction *correction)
{
    struct instruction first;
    if (!instruction_decode(file, start, &first))
        return false;
    bool has_push = (first.opcode & ~2u) == OPCODE_PUSH_CONSTANT;
    struct instruction call = first;
    if ((has_push && !instruction_decode(file, first.next, &call)) || call.opcode != OPCODE_CALL ||
        calls(file, &call, is_raise))
        return false;
    struct instruction pop = call;
    struct instruction jump;
    if ((has_push &&
         !(instruction_decode(file, call.next, &pop) && (pop.opcode & ~7u) == OPCODE_POP)) ||
        !instruction_decode(file, pop.next, &jump) || instruction_flow(&jump) != FLOW_JUMP)
        return false;
    uint64_t target = jump.next + jump.immediate;
    if (target < row->function_start || target >= start)
        return false;
    correction->row_address = target;
    correction->added_bytes =
        has_push && address >= first.next && address < pop.next ? WORD_BYTES : 0;
    return true;
}

/* The runtime's function that raises has wrong rows too, but a simple frame. To record a backtrace,
 * it keeps its stack pointer in a register and calls C. OCaml 4 pops its return address instead,
 * which is then lost. */
static bool correct_raise(const struct elf_file *file, const struct cfi_row *row, uint64_t address,
                          const struct run *run, struct cfa_correction *correction)
{
    uint64_t start = row->function_start;
    correction->row_address = start;
    correction->added_bytes =
        address > start && skip_frame_setup(file, start) > start ? WORD_BYTES : 0;
    correction->source = run->has_left_stack ? run->copy : REGISTER_SP;
    return run->has_left_stack ? run->copy == OCAML_REGISTER_RUNTIME_SP : !run->has_popped;
}

bool arch_correct_ocaml_cfa(const struct elf_file *file, const struct cfi_row *row,
                            uint64_t address, struct cfa_correction *correction)
{
    struct run run = run_start(row->function_start);
    bool has_handler = false;
    struct instruction instruction;
    uint64_t here = row->function_start;
    for (;; here = instruction.next) {
        if (here <= row->row_start)
            run.in_row = path_start(0);
        if (!instruction_decode(file, here, &instruction))
            return false;
        if (instruction.next > address)
            break;
        run_apply(file, &run, here, &instruction);
        has_handler |= instruction.opcode == OPCODE_PUSH_MEMORY && uses_domain(&instruction);
    }

    *correction = (struct cfa_correction){.row_address = address, .source = REGISTER_SP};
    if (is_raise(file, row->function_start))
        return correct_raise(file, row, address, &run, correction);
    /* A bound error's call may have come from under a handler, which takes room on the stack. */
    if (run.has_left_stack ||
        (has_handler && here == run.start && calls(file, &instruction, is_bound_error)))
        return false;
    if (follow_detour(file, row, run.start, address, correction))
        return true;
    struct value pointer = run.in_row.registers[REGISTER_SP];
    correction->added_bytes = -(int64_t)pointer.offset;
    return value_is_comparable(pointer, value_of_register(REGISTER_SP));
}
