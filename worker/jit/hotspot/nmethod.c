#include "worker/jit/hotspot/nmethod.h"

#include "common/search.h"
#include "worker/jit/hotspot/method.h"

#define NORMAL_ENTRY_BCI (-1)

/* JDK 25 has offsets where earlier ones have pointers, and keeps its tables outside the blob. */
struct nmethod nmethod_read(const struct jvm *jvm, const struct code_blob *blob)
{
    uint64_t start = blob->address;
    bool has_offsets = jvm->layout.version >= 25;
    uint64_t tables = has_offsets ? JVM_WORD(jvm, start, nmethod_immutable_data) : start;
    struct nmethod nmethod = {
        .jvm = jvm,
        .method = JVM_WORD(jvm, start, nmethod_method),
        .compile_id = JVM_INT(jvm, start, nmethod_compile_id),
        .code_start = blob->code.start,
        .stubs_start = start + JVM_INT(jvm, start, nmethod_stubs),
        .original_pc_offset = JVM_INT(jvm, start, nmethod_original_pc),
        .records = tables + JVM_INT(jvm, start, nmethod_pcs),
    };
    uint64_t records_end;
    if (has_offsets) {
        nmethod.entry = blob->code.start + JVM_SHORT(jvm, start, nmethod_entry);
        nmethod.deopt_handlers[0] = start + JVM_INT(jvm, start, nmethod_deopt);
        nmethod.deopt_handlers[1] = start + JVM_INT(jvm, start, nmethod_handle_deopt);
        nmethod.scopes = records_end = tables + JVM_INT(jvm, start, nmethod_scopes);
        nmethod.metadata =
            JVM_WORD(jvm, start, blob_mutable_data) + JVM_INT(jvm, start, blob_relocation_size);
    } else {
        nmethod.entry = JVM_WORD(jvm, start, nmethod_entry);
        nmethod.deopt_handlers[0] = JVM_WORD(jvm, start, nmethod_deopt);
        nmethod.deopt_handlers[1] = JVM_WORD(jvm, start, nmethod_handle_deopt);
        nmethod.scopes = JVM_WORD(jvm, start, nmethod_scopes);
        nmethod.metadata = start + JVM_INT(jvm, start, nmethod_metadata);
        records_end = start + JVM_INT(jvm, start, nmethod_pcs_end);
    }
    if (JVM_INT(jvm, start, nmethod_entry_bci) != NORMAL_ENTRY_BCI)
        nmethod.entry = 0;
    if (records_end > nmethod.records)
        nmethod.record_count = (records_end - nmethod.records) / MAX(jvm->layout.pc_bytes, 1);
    return nmethod;
}

static uint64_t record_at(const struct nmethod *nmethod, size_t index)
{
    return nmethod->records + index * nmethod->jvm->layout.pc_bytes;
}

static uint64_t record_address(const struct nmethod *nmethod, size_t index)
{
    return nmethod->code_start + JVM_INT(nmethod->jvm, record_at(nmethod, index), pc_offset);
}

/* Finds the first record from `address` on, unless that is past `last`. */
static uint32_t find_scope(const struct nmethod *nmethod, uint64_t address, uint64_t last)
{
    size_t index = LOWER_BOUND(i, nmethod->record_count, record_address(nmethod, i) < address);
    return index < nmethod->record_count && record_address(nmethod, index) <= last
               ? JVM_INT(nmethod->jvm, record_at(nmethod, index), pc_scope)
               : 0;
}

uint32_t nmethod_scope_at(const struct nmethod *nmethod, uint64_t address)
{
    return find_scope(nmethod, address, address);
}

uint32_t nmethod_scope_after(const struct nmethod *nmethod, uint64_t address)
{
    return find_scope(nmethod, address + 1, nmethod->stubs_start);
}

bool nmethod_add_frames(const struct nmethod *nmethod, uint32_t scope, struct answer *answer)
{
    const struct jvm *jvm = nmethod->jvm;
    uint64_t method = 0;
    while (scope) {
        uint64_t next = nmethod->scopes + scope;
        uint32_t caller = jvm_read_compressed(jvm, &next);
        uint64_t slot = (uint64_t)jvm_read_compressed(jvm, &next) - 1;
        int64_t index = (int64_t)jvm_read_compressed(jvm, &next) - 1;
        method = process_memory_word(jvm->memory, nmethod->metadata + slot * sizeof method);
        if (caller >= scope || !method_add_frame(jvm, method, index, answer))
            return false;
        scope = caller;
    }
    return method == nmethod->method;
}
