/*
 * Unwind rules for code that a JIT has generated, which has no CFI. They come from reading its
 * instructions. Like arch.h, each processor's folder implements this header.
 */
#pragma once

#include "worker/memory/process-memory.h"
#include "worker/rule-writer/rule-reply.h"

/* A place in a piece of generated code. */
struct code_place {
    struct process_memory *memory;
    uint64_t start; /* the bounds of the piece, as far as they are known */
    uint64_t end;
    uint64_t address;
    bool is_return_address;
};

/* Each function that builds a rule returns false if the caller cannot be known. */

/* For any JIT. The frame pointer is used only if the code is seen to have set it up. */
bool arch_build_generated_rule(struct code_place place, struct rule_builder *builder);

/* For an interrupted instruction of V8's. The rule follows the frame pointer if the code has a
 * frame. The place's start is 0 if it is unknown. */
bool arch_build_v8_rule(struct code_place place, struct rule_builder *builder);
/* Adds the rules of an address in V8's builtins, with their V8Role. */
void arch_add_v8_builtin_rule(const struct elf_file *file, uint64_t address,
                              struct rule_reply *reply);

/* What HotSpot records about the frame of a compiled method. */
struct hotspot_frame {
    uint32_t bytes;       /* with the return address; 0 if the code builds no frame */
    uint64_t stubs_start; /* the method's own instructions end here */
    /* Whether the JVM has a record of a call that returns to `address`. */
    bool (*is_call_site)(void *context, uint64_t address);
    void *context;
};

/* For a frame of known size. */
void arch_build_hotspot_frame_rule(uint32_t frame_bytes, struct rule_builder *builder);
/* Whether the place, in a compiled method, only passes a call on to another method. */
bool arch_is_hotspot_call_stub(struct code_place place, const struct hotspot_frame *frame);
/* For a place in a compiled method that is not a call site. */
bool arch_build_hotspot_method_rule(struct code_place place, const struct hotspot_frame *frame,
                                    struct rule_builder *builder);
/* For a stub. `frame_bytes` is 0 if the JVM records none. */
bool arch_build_hotspot_stub_rule(struct code_place place, uint32_t frame_bytes,
                                  struct rule_builder *builder);
/* For a stub that turns a compiled frame into interpreted ones. */
bool arch_build_hotspot_deoptimization_rule(struct code_place place, uint32_t frame_bytes,
                                            struct rule_builder *builder);
/* For the code that adapts a call between the interpreter and compiled code. */
bool arch_build_hotspot_adapter_rule(struct code_place place, struct rule_builder *builder);

enum interpreter_frame {
    INTERPRETER_LOST,     /* the caller cannot be known */
    INTERPRETER_ENTERING, /* the frame is not built yet, and a register holds the method */
    INTERPRETER_IN_FRAME,
    INTERPRETER_NO_FRAME, /* the frame has been removed, or the method never has one */
};

/* The bounds of `place` are those of one codelet of the interpreter. */
enum interpreter_frame arch_build_hotspot_interpreter_rule(struct code_place place,
                                                           bool is_method_entry,
                                                           struct rule_builder *builder);
