/* The registers and the calling convention of x86-64. Include "common/arch/registers.h" instead. */
#pragma once

#include <linux/types.h>

/* DWARF's numbers. Portable code uses only FP, SP, IP and COUNT. */
enum {
    REGISTER_AX,
    REGISTER_DX,
    REGISTER_CX,
    REGISTER_BX,
    REGISTER_SI,
    REGISTER_DI,
    REGISTER_FP,
    REGISTER_SP,
    REGISTER_R8,
    REGISTER_R9,
    REGISTER_R10,
    REGISTER_R12 = 12,
    REGISTER_R13,
    REGISTER_R14,
    REGISTER_IP = 16,
    REGISTER_COUNT,
};

/* The column in which CFI describes the return address. */
#define REGISTER_RETURN_ADDRESS REGISTER_IP
/* Holds the result of the clone system call, which is 0 in the new thread. */
#define REGISTER_CLONE_RESULT REGISTER_AX
#define REGISTERS_CALLEE_SAVED \
    (REGISTER_BIT(REGISTER_BX) | REGISTER_BIT(REGISTER_FP) | (register_mask)0xf << REGISTER_R12)

/* Where the virtual machines' interpreters keep their state, and how V8 calls a function. */
#define HOTSPOT_REGISTER_METHOD REGISTER_BX
#define HOTSPOT_REGISTER_BYTECODE REGISTER_R13
#define V8_REGISTER_FUNCTION REGISTER_DI
#define V8_REGISTER_BYTECODE_OFFSET REGISTER_R9
#define V8_REGISTER_BYTECODE REGISTER_R12
/* A function that is returning may hold its return address in one of these. */
#define V8_REGISTERS_SCRATCH REGISTER_R9, REGISTER_R10

/* OCaml 5's domain, and where its stack pointer is kept during a call to C: of a function that does
 * not allocate, or by the runtime's assembly. */
#define OCAML_REGISTER_DOMAIN REGISTER_R14
#define OCAML_REGISTER_NOALLOC_SP REGISTER_BX
#define OCAML_REGISTER_RUNTIME_SP REGISTER_R13

/* A function may use this many bytes below the stack pointer. */
#define RED_ZONE_BYTES 128

/* In a function that keeps a frame pointer, these are offsets from that pointer. */
#define FRAME_SAVED_FP_OFFSET 0
#define FRAME_RETURN_ADDRESS_OFFSET 8
#define FRAME_CALLER_SP_OFFSET 16

/* Removes the bits of a return address that are not part of the address. x86-64 has none. */
static inline __u64 strip_return_address(__u64 address)
{
    return address;
}
