/* Says what a place in HotSpot's generated code is, what it is called, and how to find its caller.
 */
#include <string.h>

#include "worker/arch/generated.h"
#include "worker/jit/hotspot/epoch.h"
#include "worker/jit/hotspot/method.h"
#include "worker/jit/hotspot/nmethod.h"
#include "worker/jit/vm-reader.h"

#define FLAGS_MAX 4096
#define ROLE(name) PROFD__JIT_ANSWER__ROLE__##name

struct hotspot {
    struct jvm jvm;
    struct epoch_counters counters;
    uint64_t stub_list; /* 0 in a stripped file */
    bool records_every_instruction;
};

static bool is_flag_set(const struct jvm *jvm, const char *wanted)
{
    uint64_t flag = JVM_WORD(jvm, 0, flags);
    for (uint64_t left = MIN(JVM_WORD(jvm, 0, flag_count), FLAGS_MAX); left > 1;
         left--, flag += jvm->layout.flag_bytes) {
        char name[32];
        process_memory_string(jvm->memory, JVM_WORD(jvm, flag, flag_name), name, sizeof name);
        if (g_str_equal(name, wanted))
            return process_memory_byte(jvm->memory, JVM_WORD(jvm, flag, flag_value));
    }
    return false;
}

static void *open_hotspot(struct process_memory *memory, const struct vm_symbols *symbols,
                          Profd__JitDescription *description)
{
    g_autofree struct hotspot *hotspot = g_new0(struct hotspot, 1);
    struct jvm *jvm = &hotspot->jvm;
    jvm->memory = memory;
    if (!hotspot_layout_read(jvm, symbols, &description->refusal))
        return NULL;
    hotspot->counters = epoch_counters_find(jvm, symbols);
    hotspot->stub_list = vm_symbols_find(symbols, HOTSPOT_STUB_LIST).address;
    hotspot->records_every_instruction = is_flag_set(jvm, "DebugNonSafepoints");

    description->n_counter_addresses = description->n_counter_masks = hotspot->counters.count;
    description->counter_addresses = hotspot->counters.addresses;
    description->counter_masks = hotspot->counters.masks;
    description->has_all_counters = hotspot->counters.is_complete;
    description->code_start = JVM_WORD(jvm, 0, code_start);
    description->code_end = JVM_WORD(jvm, 0, code_end);
    return process_memory_has_failed(memory) ? NULL : g_steal_pointer(&hotspot);
}

static void read_epoch(void *state, Profd__JitReply *reply)
{
    struct hotspot *hotspot = state;
    bool is_first = epoch_counters_read(&hotspot->jvm, &hotspot->counters);
    if (process_memory_has_failed(hotspot->jvm.memory))
        return;
    reply->is_first_epoch = is_first;
    reply->counters = hotspot->counters.values;
    reply->n_counters = hotspot->counters.count;
}

static struct code_place within(struct code_place place, const struct code_piece *piece)
{
    place.start = piece->start;
    place.end = piece->end;
    return place;
}

/* The interpreter never moves, so the answer needs no identity. */
static void answer_interpreter(struct code_place place, const struct code_piece *codelet,
                               struct answer *answer)
{
    bool is_entry = g_str_has_prefix(codelet->name, "method entry point");
    enum interpreter_frame frame =
        arch_build_hotspot_interpreter_rule(within(place, codelet), is_entry, &answer->rule);
    answer->has_rule = frame != INTERPRETER_LOST;
    answer->message.role = frame == INTERPRETER_IN_FRAME   ? ROLE(INTERPRETED)
                           : frame == INTERPRETER_ENTERING ? ROLE(METHOD_ENTRY)
                                                           : ROLE(STUB);
    answer_add_stub(answer, "Interpreter");
}

static bool is_call_site(void *nmethod, uint64_t address)
{
    return nmethod_scope_at(nmethod, address);
}

static void answer_deoptimized(const struct nmethod *nmethod, struct answer *answer)
{
    answer->message.role = ROLE(DEOPTIMIZED);
    rule_builder_init(&answer->rule, PROFD__RULE__KIND__CALL);
    rule_builder_add(&answer->rule, REGISTER_CFA, PROFD__RECOVERY__METHOD__COMPUTED, REGISTER_SP,
                     0);
    rule_builder_add(&answer->rule, REGISTER_IP, PROFD__RECOVERY__METHOD__STORED, REGISTER_SP,
                     nmethod->original_pc_offset);
}

/* By default the JVM records its inlined methods only at calls and safepoints. A guess from the
 * nearest record is often wrong, so elsewhere a frame gets only the compiled method. */
static bool answer_nmethod(const struct hotspot *hotspot, const struct code_blob *blob,
                           struct code_place place, bool is_polled, struct answer *answer)
{
    struct nmethod nmethod = nmethod_read(&hotspot->jvm, blob);
    struct hotspot_frame frame = {blob->frame_bytes, nmethod.stubs_start, is_call_site, &nmethod};
    bool is_native = g_str_has_prefix(blob->code.name, "native");
    uint32_t scope =
        place.is_return_address || is_polled ? nmethod_scope_at(&nmethod, place.address) : 0;
    answer->message.identity = identity_mix(answer->message.identity, nmethod.compile_id);
    answer->message.role = ROLE(COMPILED);
    answer->has_rule = true;

    if ((place.is_return_address || is_polled) && !is_native &&
        (place.address == nmethod.deopt_handlers[0] ||
         place.address == nmethod.deopt_handlers[1])) {
        answer_deoptimized(&nmethod, answer);
        return true;
    }
    /* These two belong to no frame: they are on the way to the callee. A native method without a
     * frame is one that links a method handle. */
    if (is_native ? !blob->frame_bytes : arch_is_hotspot_call_stub(place, &frame)) {
        answer->message.role = ROLE(STUB);
        if (is_native)
            answer->has_rule = arch_build_hotspot_stub_rule(place, 0, &answer->rule);
        else
            arch_build_hotspot_frame_rule(0, &answer->rule);
        answer_add_stub(answer, is_native ? "method handle stub" : "static call stub");
        return true;
    }

    if (place.is_return_address && is_native) {
        answer->message.role = ROLE(CALL_SITE);
        rule_builder_init(&answer->rule, PROFD__RULE__KIND__FRAME_POINTER);
        scope = 0;
    } else if (scope) {
        answer->message.role = ROLE(CALL_SITE);
        arch_build_hotspot_frame_rule(blob->frame_bytes, &answer->rule);
    } else if (place.address <= nmethod.entry) {
        arch_build_hotspot_frame_rule(0, &answer->rule);
    } else if (!arch_build_hotspot_method_rule(place, &frame, &answer->rule)) {
        return false;
    } else if (hotspot->records_every_instruction && !is_native) {
        scope = nmethod_scope_after(&nmethod, place.address - place.is_return_address);
    }
    return scope ? nmethod_add_frames(&nmethod, scope, answer)
                 : method_add_frame(&hotspot->jvm, nmethod.method, NO_BYTECODE, answer);
}

static void answer_stub(const struct hotspot *hotspot, const struct code_blob *blob,
                        struct code_place place, struct answer *answer)
{
    const struct jvm *jvm = &hotspot->jvm;
    struct code_piece stub = blob->code;
    code_cache_find_stub(jvm, hotspot->stub_list, place.address, &stub);
    answer->message.identity = identity_mix(answer->message.identity, g_str_hash(blob->code.name));
    answer->has_rule = true;
    /* These copy a virtual thread's frames from the heap. The oldest copied one returns to them. */
    if (g_str_has_prefix(stub.name, "Cont thaw") || g_str_has_prefix(stub.name, "cont_")) {
        answer->message.role = ROLE(CONTINUATION);
        answer->has_rule = false;
    } else if (place.is_return_address && place.address == JVM_WORD(jvm, 0, call_stub_return)) {
        answer->message.role = ROLE(JAVA_ENTRY);
        g_strlcpy(stub.name, "call_stub", sizeof stub.name);
        rule_builder_init(&answer->rule, PROFD__RULE__KIND__FRAME_POINTER);
    } else if (g_str_has_prefix(stub.name, "vtable chunks") ||
               g_str_equal(stub.name, "InlineCacheBuffer")) {
        arch_build_hotspot_frame_rule(0, &answer->rule);
    } else if (g_str_equal(blob->code.name, "I2C/C2I adapters")) {
        answer->has_rule = arch_build_hotspot_adapter_rule(place, &answer->rule);
    } else if (g_str_equal(stub.name, "DeoptimizationBlob") ||
               g_str_equal(stub.name, "UncommonTrapBlob")) {
        answer->has_rule =
            arch_build_hotspot_deoptimization_rule(place, blob->frame_bytes, &answer->rule);
    } else {
        /* No call pushed the address that these return to. For the second, it is a handler's. */
        if (g_str_equal(stub.name, "SafepointBlob") || strstr(stub.name, "handle_exception"))
            answer->message.role = ROLE(SAFEPOINT);
        answer->has_rule =
            arch_build_hotspot_stub_rule(within(place, &stub), blob->frame_bytes, &answer->rule);
    }
    answer_add_stub(answer, stub.name);
}

static bool answer_question(void *state, const Profd__JitQuestion *question, struct answer *answer)
{
    const struct hotspot *hotspot = state;
    const struct jvm *jvm = &hotspot->jvm;
    if (question->kind == PROFD__JIT_QUESTION__KIND__FUNCTION)
        return method_add_frame(jvm, question->function,
                                method_bytecode_index(jvm, question->function, question->address),
                                answer);

    struct code_place place = {
        .memory = jvm->memory,
        .address = question->address,
        .is_return_address = question->kind == PROFD__JIT_QUESTION__KIND__RETURN,
    };
    struct code_piece codelet;
    if (code_cache_find_codelet(jvm, place.address, &codelet)) {
        answer_interpreter(place, &codelet, answer);
        return true;
    }
    struct code_blob blob;
    if (!code_cache_find_blob(jvm, place.address, &blob))
        return false;
    place = within(place, &blob.code);
    answer->message.identity = identity_mix(identity_mix(0, blob.address), blob.code.end);
    if (g_str_equal(blob.code.name, "nmethod") || g_str_equal(blob.code.name, "native nmethod"))
        return answer_nmethod(hotspot, &blob, place,
                              question->kind == PROFD__JIT_QUESTION__KIND__POLLED, answer);
    answer_stub(hotspot, &blob, place, answer);
    return true;
}

const struct vm_reader hotspot_reader = {open_hotspot, g_free, answer_question, read_epoch, false};
