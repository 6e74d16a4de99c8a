/*
 * Unwinds and names V8's frames. BPF has recorded which function each frame runs. The frame's
 * address only adds the line and the inlined functions, if the code there is still that function's.
 */
#include "common/search.h"
#include "daemon/runtimes/jit/jit-frame.h"

#define BYTECODE_MAX_BYTES (1u << 28)

static size_t record_count(const struct jit_frame *frame)
{
    size_t size = frame->cursor->registers.user->runtime.size;
    return frame->section ? (size - sizeof *frame->section) / sizeof(struct js_frame) : 0;
}

/* The record's `function` is 0 if there is none. */
static struct js_frame record_at(const struct jit_frame *frame, size_t index)
{
    struct js_frame record = {0};
    const uint8_t *bytes = frame->cursor->registers.user->runtime.bytes;
    if (index < record_count(frame))
        memcpy(&record, bytes + sizeof *frame->section + index * sizeof record, sizeof record);
    return record;
}

static struct js_frame record_of_frame_pointer(const struct jit_frame *frame)
{
    uint64_t pointer = frame->cursor->registers.values[REGISTER_FP];
    size_t count = MAX(record_count(frame), JS_CANDIDATE_COUNT) - JS_CANDIDATE_COUNT;
    size_t index =
        LOWER_BOUND(i, count, record_at(frame, JS_CANDIDATE_COUNT + i).frame_pointer < pointer);
    struct js_frame record = record_at(frame, JS_CANDIDATE_COUNT + index);
    return record.frame_pointer == pointer ? record : (struct js_frame){0};
}

/* Fails for a slot below the stack pointer, which a frame that is being built has yet to write. A
 * builtin builds the frames of baseline code, so the interrupted stack pointer counts too. */
static bool read_slot(const struct jit_frame *frame, int offset, uint64_t *value)
{
    struct frame_state *registers = &frame->cursor->registers;
    uint64_t slot;
    return frame_state_register(registers, REGISTER_FP, &slot) &&
           slot + offset >=
               MAX(registers->values[REGISTER_SP], registers->user->registers[REGISTER_SP]) &&
           frame_state_read(registers, slot + offset, value);
}

static bool has_function_slot(const struct jit_frame *frame)
{
    uint64_t unused;
    return read_slot(frame, V8_FRAME_FUNCTION, &unused);
}

static const struct site *find_site(struct jit_frame *frame, struct site_key key,
                                    const struct js_frame *record)
{
    key.script_id = record->script_id;
    key.literal_id = record->literal_id;
    key.source_length = record->source_length;
    key.tid = frame->sample->tid;
    return record->function ? jit_frame_find(frame, key, record->function) : NULL;
}

static struct location *location_of(const struct site *site)
{
    return site ? site->location : NULL;
}

static struct location *find_function(struct jit_frame *frame, const struct js_frame *record)
{
    return location_of(find_site(frame, (struct site_key){.kind = KIND(FUNCTION)}, record))
               ?: jit_frame_marker(frame, MARKER_UNNAMED);
}

/* The interpreter saves a bytecode's offset in the frame only before a call. Until then it is in a
 * register, which counts only if the interrupted builtin has this frame's bytecode at hand too. */
static uint64_t bytecode_offset(const struct jit_frame *frame)
{
    const uint64_t *interrupted = frame->cursor->registers.user->registers;
    uint64_t word;
    if (frame->cursor->frame_count == 2 && frame->cursor->callee_runtime == RUNTIME_JIT &&
        read_slot(frame, V8_FRAME_BYTECODE, &word) && word == interrupted[V8_REGISTER_BYTECODE] &&
        interrupted[V8_REGISTER_BYTECODE_OFFSET] < BYTECODE_MAX_BYTES)
        return interrupted[V8_REGISTER_BYTECODE_OFFSET];
    return read_slot(frame, V8_FRAME_BYTECODE_OFFSET, &word) && !(uint32_t)word ? word >> 32 : 0;
}

static struct location *find_bytecode(struct jit_frame *frame, const struct js_frame *record)
{
    struct site_key key = {.kind = KIND(FUNCTION), .address = bytecode_offset(frame)};
    return location_of(find_site(frame, key, record)) ?: find_function(frame, record);
}

enum runtime_step v8_step_builtin(struct jit_frame *frame, const struct unwind_rule *rule)
{
    struct unwind_cursor *cursor = frame->cursor;
    struct frame_state caller = cursor->registers;
    if (rule->kind == PROFD__RULE__KIND__CALL && unwind_apply_rule(rule, true, &caller) &&
        jit_frame_is_code(frame, caller.values[REGISTER_IP])) {
        cursor->registers = caller;
        return RUNTIME_STEP_DONE;
    }

    /* A builtin such as the interpreter runs in a function's own frame. */
    struct js_frame record =
        has_function_slot(frame) ? record_of_frame_pointer(frame) : (struct js_frame){0};
    if (rule->runtime_role == PROFD__RULE__V8_ROLE__INTERPRETER)
        unwind_add_frame(cursor, find_bytecode(frame, &record));
    else if (record.function)
        unwind_add_frame(cursor, find_function(frame, &record));
    return jit_frame_follow_pointer(frame);
}

/* While a function has no frame, its return address is on top of the stack or in a scratch
 * register, or else it has just pushed the frame pointer. */
static bool surely_has_frame(const struct jit_frame *frame)
{
    struct frame_state *registers = &frame->cursor->registers;
    const uint64_t *values = registers->values;
    static const uint8_t scratch[] = {V8_REGISTERS_SCRATCH};
    for (size_t i = 0; i < G_N_ELEMENTS(scratch); i++)
        if (jit_frame_is_code(frame, values[scratch[i]]))
            return false;
    uint64_t top;
    return values[REGISTER_FP] > values[REGISTER_SP] &&
           frame_state_read(registers, values[REGISTER_SP], &top) && top != values[REGISTER_FP] &&
           !jit_frame_is_code(frame, top);
}

/* The worker accepts only the function whose code is at the address. */
static struct location *find_candidate(struct jit_frame *frame, struct site_key key)
{
    struct js_frame records[] = {record_at(frame, JS_ENTERING), record_at(frame, JS_LEAVING),
                                 record_of_frame_pointer(frame)};
    struct location *location = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(records) && !location; i++)
        location = location_of(find_site(frame, key, &records[i]));
    return location;
}

/* Whether the frame pointer leads to a context and a function, which are tagged pointers. */
static bool has_function_slots(const struct jit_frame *frame)
{
    uint64_t context;
    uint64_t function;
    return read_slot(frame, V8_FRAME_CONTEXT, &context) &&
           read_slot(frame, V8_FRAME_FUNCTION, &function) && is_js_object(context) &&
           is_js_object(function);
}

static struct site_key code_key(const struct jit_frame *frame)
{
    const struct unwind_cursor *cursor = frame->cursor;
    bool is_return = cursor->is_return_address;
    return (struct site_key){
        .kind = is_return ? KIND(JS_RETURN) : KIND(JS_INTERRUPTED),
        .address = cursor->registers.values[REGISTER_IP],
        .code_bytes = frame->section && !is_return ? frame->section->code_bytes : 0,
    };
}

static bool is_called_by_v8(struct jit_frame *frame)
{
    const struct unwind_hooks *hooks = frame->sample->hooks;
    uint64_t address;
    if (!read_slot(frame, FRAME_RETURN_ADDRESS_OFFSET, &address))
        return false;
    struct code code = hooks->find_code(hooks->context, address - 1);
    frame->is_pending |= code.location ? !code.rule : code.is_module_pending;
    return code.rule && (code.rule == unwind_rule_absent() || code.rule->runtime == RUNTIME_JIT);
}

/* An addon may generate code of its own, which need not keep a frame pointer. */
static bool is_v8_code(struct jit_frame *frame)
{
    const struct unwind_cursor *cursor = frame->cursor;
    if (cursor->callee_runtime == RUNTIME_JIT || has_function_slots(frame))
        return true;
    uint64_t marker;
    bool may_be_v8 =
        read_slot(frame, V8_FRAME_CONTEXT, &marker)
            ? is_v8_marker(marker) || (!cursor->is_return_address && !has_function_slot(frame))
            : !cursor->is_return_address;
    return (may_be_v8 && is_called_by_v8(frame)) ||
           (frame->section && location_of(jit_frame_find(frame, code_key(frame), 0)));
}

static void name_frame(struct jit_frame *frame, bool has_frame)
{
    struct unwind_cursor *cursor = frame->cursor;
    const struct vm_facts *facts = jit_process_facts(frame->process);
    uint64_t marker = 1;
    bool is_other = has_frame && read_slot(frame, V8_FRAME_CONTEXT, &marker) && marker % 2 == 0;
    /* WebAssembly and a V8 that cannot be read keep their addresses, for a perf map to explain. */
    if ((!record_count(frame) && facts->unread_reason) ||
        (is_other && marker != facts->regexp_marker))
        return;

    bool is_built = has_frame && has_function_slot(frame);
    struct js_frame record = is_built ? record_of_frame_pointer(frame) : (struct js_frame){0};
    struct site_key key = code_key(frame);
    if (cursor->is_return_address && record.return_address == (uint32_t)key.address)
        key.code_bytes = record.code_bytes;

    const struct site *site = find_site(frame, key, &record);
    struct location *location = is_built ? location_of(site) : find_candidate(frame, key);
    if (site && site->role == PROFD__JIT_ANSWER__ROLE__INTERPRETED && cursor->is_return_address)
        location = find_bytecode(frame, &record);
    if (!location && !record.function && frame->section)
        location = location_of(jit_frame_find(frame, key, 0));
    if (location || !record.function || !cursor->is_return_address) {
        unwind_rename_frame(cursor, location ?: find_function(frame, &record));
        return;
    }
    /* The call may have been made by a function that is inlined here. */
    unwind_rename_frame(cursor, jit_frame_marker(frame, MARKER_FRAMES_MISSING));
    unwind_add_frame(cursor, find_function(frame, &record));
}

enum runtime_step v8_step_generated(struct jit_frame *frame)
{
    struct unwind_cursor *cursor = frame->cursor;
    if (!is_v8_code(frame))
        return other_jit_step(frame);
    if (cursor->is_return_address || surely_has_frame(frame)) {
        name_frame(frame, true);
        return jit_frame_follow_pointer(frame);
    }
    struct site_key key = {.kind = KIND(INTERRUPTED),
                           .address = cursor->registers.values[REGISTER_IP],
                           .code_bytes = frame->section ? frame->section->code_bytes : 0};
    const struct site *site = jit_frame_find(frame, key, 0);
    bool has_frame = site && site->rule && site->rule->kind == PROFD__RULE__KIND__FRAME_POINTER;
    struct frame_state caller = cursor->registers;
    bool has_caller = site && site->rule && unwind_apply_rule(site->rule, true, &caller);
    name_frame(frame, has_frame);
    if (frame->is_pending || !has_caller)
        return RUNTIME_STEP_FAILED;
    cursor->registers = caller;
    return RUNTIME_STEP_DONE;
}
