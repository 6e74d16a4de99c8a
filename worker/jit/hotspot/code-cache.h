/* Finds the piece of HotSpot's generated code that holds an address. */
#pragma once

#include "worker/jit/hotspot/layout.h"

#define CODE_NAME_BYTES 80

struct code_piece {
    uint64_t start;
    uint64_t end;
    char name[CODE_NAME_BYTES];
};

/* A blob is one allocation in the code cache: a compiled method, a stub, or many stubs. */
struct code_blob {
    uint64_t address;
    struct code_piece code;
    uint32_t frame_bytes; /* 0 if the JVM records none */
};

/* Each returns false if no such piece holds the address. */
bool code_cache_find_blob(const struct jvm *jvm, uint64_t address, struct code_blob *blob);
/* A codelet is the part of the interpreter for one bytecode, or for one kind of call. */
bool code_cache_find_codelet(const struct jvm *jvm, uint64_t address, struct code_piece *codelet);
/* `list` is the address of the JVM's list of stubs, or 0. */
bool code_cache_find_stub(const struct jvm *jvm, uint64_t list, uint64_t address,
                          struct code_piece *stub);
