/* Decodes as much of an x86-64 instruction as it takes to follow the stack pointer through it. */
#pragma once

#include "worker/elf/elf-file.h"

/* Beside the 16 registers, which have their DWARF numbers here. */
enum {
    OPERAND_RIP = 16,
    OPERAND_OTHER,
};

/* Added to the last byte of an opcode. */
#define OPCODE_ESCAPED 0x100  /* after 0f */
#define OPCODE_EXTENDED 0x200 /* after 0f 38, 0f 3a, VEX or EVEX: never a jump, push or pop */

struct instruction {
    uint64_t next; /* the address after it */
    unsigned opcode;
    bool is_wide;      /* REX.W */
    bool is_narrow;    /* the 66 prefix */
    unsigned embedded; /* the register in the opcode's low bits, as of push and pop */

    /* From the ModRM byte, if it has one. */
    unsigned group; /* the reg field, where it extends the opcode */
    unsigned reg;
    unsigned rm; /* a register, or the base of an address that has no index and no segment */
    bool is_memory;
    int64_t displacement;

    int64_t immediate;
};

/* False for bytes that are no instruction of user code, or are not in the file. */
bool instruction_decode(const struct elf_file *file, uint64_t address,
                        struct instruction *instruction);

enum flow {
    FLOW_NEXT,
    FLOW_CALL,
    FLOW_BRANCH, /* conditional, to next + immediate */
    FLOW_JUMP,   /* to next + immediate */
    FLOW_JUMP_INDIRECT,
    FLOW_RETURN,
    FLOW_END, /* a trap or a far transfer */
};

enum flow instruction_flow(const struct instruction *instruction);
