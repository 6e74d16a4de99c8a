/* Decodes just enough of an x86-64 instruction to track its effect on the stack pointer. */
#pragma once

#include "worker/elf/elf-file.h"
#include "worker/memory/process-memory.h"

/* An operand is one of the 16 registers, by its DWARF number, or one of these values. */
enum {
    OPERAND_RIP = 16,
    OPERAND_OTHER,
};

/* These flags are added to the last byte of an opcode, to say which prefix it had. */
#define OPCODE_ESCAPED 0x100 /* after 0f */
/* After 0f 38, 0f 3a, VEX, EVEX or XOP: never a jump, push or pop. */
#define OPCODE_EXTENDED 0x200

struct instruction {
    uint64_t next; /* the address of the next instruction */
    unsigned opcode;
    bool is_wide;      /* REX.W */
    bool is_narrow;    /* the 66 prefix */
    unsigned embedded; /* the register in the opcode's low bits, as in push and pop */

    /* These come from the ModRM byte, if the instruction has one. */
    unsigned group; /* the reg field, where it extends the opcode */
    unsigned reg;
    unsigned rm; /* a register, or the base of an address that has no index and no segment */
    bool is_memory;
    int64_t displacement;

    int64_t immediate;
};

/* Where instructions are read from: a file, or else a part of a process's memory. */
struct code_source {
    const struct elf_file *file;
    struct process_memory *memory;
    uint64_t start;
    uint64_t end;
};

/* Returns false if the source lacks the bytes, or they are not an instruction that user code may
 * run. */
bool instruction_read(struct code_source source, uint64_t address, struct instruction *instruction);

static inline bool instruction_decode(const struct elf_file *file, uint64_t address,
                                      struct instruction *instruction)
{
    return instruction_read((struct code_source){.file = file}, address, instruction);
}

/* Finds a call that returns to `address`. */
bool instruction_find_call(struct code_source source, uint64_t address, struct instruction *call);

enum flow {
    FLOW_NEXT,
    FLOW_CALL,
    FLOW_BRANCH, /* conditional, to next + immediate */
    FLOW_JUMP,   /* to next + immediate */
    FLOW_JUMP_INDIRECT,
    FLOW_RETURN,
    FLOW_END, /* a trap, a far transfer, or a return that pops arguments */
};

enum flow instruction_flow(const struct instruction *instruction);

/* Whether it is one of the instructions that fill the space between functions. */
bool instruction_is_padding(const struct instruction *instruction);
