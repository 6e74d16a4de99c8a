/* Unwinds and names the frames of HotSpot's generated code, the interpreter's among them. */
#include "daemon/runtimes/jit/jit-frame.h"

#define ROLE(name) PROFD__JIT_ANSWER__ROLE__##name

/* Offsets from the frame pointer of the interpreter's frames. The JVM does not export them. */
#define INTERPRETER_METHOD (-24)
#define INTERPRETER_BYTECODE (-64)
#define METHOD_MAX_BYTES 65536
#define PREFETCH_BYTES (16u << 10)

/* What the previous frame was, in the cursor's `callee_role`. */
enum callee {
    CALLEE_NATIVE,
    CALLEE_STUB,
    CALLEE_SAFEPOINT,
    CALLEE_JAVA,
};

/* Fails for a slot below the stack pointer, which a frame that is being built has yet to write. */
static bool read_slot(struct frame_state *registers, int offset, uint64_t *value)
{
    uint64_t slot;
    return frame_state_register(registers, REGISTER_FP, &slot) &&
           slot + offset >= registers->values[REGISTER_SP] &&
           frame_state_read(registers, slot + offset, value);
}

/* A frame keeps its bytecode's address in a register, and saves it only for some calls. Native code
 * preserves that register, but Java code does not. */
static struct site_key interpreted_key(const struct unwind_cursor *cursor, unsigned role)
{
    struct frame_state registers = cursor->registers;
    struct site_key key = {.kind = KIND(FUNCTION)};
    uint64_t current;
    if (role == ROLE(METHOD_ENTRY) || !read_slot(&registers, INTERPRETER_METHOD, &key.method))
        key.method = cursor->is_return_address ? 0 : registers.values[HOTSPOT_REGISTER_METHOD];
    else if (read_slot(&registers, INTERPRETER_BYTECODE, &key.address) &&
             cursor->callee_role == CALLEE_NATIVE &&
             frame_state_register(&registers, HOTSPOT_REGISTER_BYTECODE, &current) &&
             current - key.address + METHOD_MAX_BYTES < 2 * (uint64_t)METHOD_MAX_BYTES)
        key.address = current;
    return key;
}

static bool may_call_java(unsigned role)
{
    return role == ROLE(INTERPRETED) || role == ROLE(CALL_SITE) || role == ROLE(JAVA_ENTRY) ||
           role == ROLE(CONTINUATION);
}

static const struct site *find_code(struct jit_frame *frame, struct frame_state *registers)
{
    const struct unwind_cursor *cursor = frame->cursor;
    struct site_key key = {.kind = KIND(INTERRUPTED), .address = registers->values[REGISTER_IP]};
    if (cursor->is_return_address)
        key.kind = cursor->callee_role == CALLEE_SAFEPOINT ? KIND(POLLED) : KIND(RETURN);
    const struct site *site = jit_frame_find(frame, key, 0);
    if (!site || site->role != ROLE(DEOPTIMIZED))
        return site;
    if (!site->rule || !unwind_apply_rule(site->rule, false, registers))
        return NULL;
    site = jit_frame_find(
        frame, (struct site_key){.kind = KIND(RETURN), .address = registers->values[REGISTER_IP]},
        0);
    return site && site->role == ROLE(CALL_SITE) ? site : NULL;
}

static enum runtime_step step(struct jit_frame *frame)
{
    struct unwind_cursor *cursor = frame->cursor;
    const struct vm_facts *facts = jit_process_facts(frame->process);
    struct frame_state registers = cursor->registers;
    const struct site *found = find_code(frame, &registers);
    if (!found && cursor->callee_role == CALLEE_NATIVE) {
        if (!facts->unread_reason)
            unwind_rename_frame(cursor, jit_frame_marker(frame, MARKER_UNNAMED));
        return RUNTIME_STEP_FAILED;
    }
    /* An address that the rule of generated code led to is a frame only if it passes the checks. */
    if (!found || (cursor->callee_role == CALLEE_JAVA && !may_call_java(found->role))) {
        if (!found && !frame->is_pending)
            jit_process_note_loss(frame->process, frame->sample);
        unwind_drop_frame(cursor);
        return RUNTIME_STEP_FAILED;
    }

    struct site site = *found;
    bool is_interpreted = site.role == ROLE(INTERPRETED) || site.role == ROLE(METHOD_ENTRY);
    bool has_caller =
        site.rule && unwind_apply_rule(site.rule, !cursor->is_return_address, &registers);
    if (is_interpreted) {
        const struct site *method = jit_frame_find(frame, interpreted_key(cursor, site.role), 0);
        site.location = method ? method->location : NULL;
    }
    enum marker marker = site.role == ROLE(CONTINUATION) ? MARKER_VIRTUAL_THREAD : MARKER_UNNAMED;
    unwind_rename_frame(cursor, site.location && marker == MARKER_UNNAMED
                                    ? site.location
                                    : jit_frame_marker(frame, marker));

    bool is_java = is_interpreted || site.role == ROLE(COMPILED) || site.role == ROLE(CALL_SITE);
    uint64_t caller = registers.values[REGISTER_IP];
    if (frame->is_pending || !has_caller ||
        (is_java && (caller < facts->code_start || caller >= facts->code_end)))
        return RUNTIME_STEP_FAILED;
    cursor->registers = registers;
    cursor->role = is_java                        ? CALLEE_JAVA
                   : site.role == ROLE(SAFEPOINT) ? CALLEE_SAFEPOINT
                                                  : CALLEE_STUB;
    return RUNTIME_STEP_DONE;
}

/* Each unread frame hides the next, so a new stack would take a reply for each of its frames, and
 * the JVM may free code meanwhile. This asks at once about each word that may be a return address,
 * and about the interpreted frame that the word below it may point to. */
static void prefetch(const struct jit_frame *frame)
{
    const struct vm_facts *facts = jit_process_facts(frame->process);
    struct frame_state registers = frame->cursor->registers;
    uint64_t start = registers.values[REGISTER_SP];
    uint64_t word;
    frame->cursor->prefetched_until = start + PREFETCH_BYTES;
    for (uint64_t slot = start, below = 0;
         slot - start < PREFETCH_BYTES && frame_state_read(&registers, slot, &word);
         slot += sizeof word, below = word) {
        if (word < facts->code_start || word >= facts->code_end)
            continue;
        const struct site *site = jit_process_prefetch(
            frame->process, &(struct site_key){.kind = KIND(RETURN), .address = word});
        struct site_key key = {.kind = KIND(FUNCTION)};
        if ((!site || site->role == ROLE(INTERPRETED)) && below - slot < PREFETCH_BYTES &&
            frame_state_read(&registers, below + INTERPRETER_METHOD, &key.method) &&
            frame_state_read(&registers, below + INTERPRETER_BYTECODE, &key.address))
            jit_process_prefetch(frame->process, &key);
    }
}

enum runtime_step hotspot_step(struct jit_frame *frame)
{
    const struct unwind_cursor *cursor = frame->cursor;
    enum runtime_step result = step(frame);
    /* In a warm process, only the interrupted instruction is often new. */
    if (frame->is_pending && cursor->is_return_address &&
        cursor->registers.values[REGISTER_SP] >= cursor->prefetched_until)
        prefetch(frame);
    return result;
}
