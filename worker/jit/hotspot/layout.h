/* Where one JVM keeps what profd reads. The names are HotSpot's own. */
#pragma once

#include "worker/jit/hotspot/vm-structs.h"

/* X(member, its name in the JVM's tables, the first JDK that has it, the last). A member may have
 * several rows. It is an offset, a static variable's address, or the size of a type. */
#define HOTSPOT_FIELDS(X, AGAIN)                                               \
    X(call_stub_return, "StubRoutines::_call_stub_return_address", 11, 25)     \
    X(interpreter, "AbstractInterpreter::_code", 11, 25)                       \
    X(queue_buffer, "StubQueue::_stub_buffer", 11, 25)                         \
    X(queue_end, "StubQueue::_queue_end", 11, 25)                              \
    X(codelet_size, "InterpreterCodelet::_size", 11, 25)                       \
    X(codelet_description, "InterpreterCodelet::_description", 11, 25)         \
    X(codelet_header_bytes, "InterpreterCodelet", 11, 25)                      \
    X(code_start, "CodeCache::_low_bound", 11, 25)                             \
    X(code_end, "CodeCache::_high_bound", 11, 25)                              \
    X(heaps, "CodeCache::_heaps", 11, 25)                                      \
    X(array_length, "GenericGrowableArray::_len", 11, 11)                      \
    AGAIN(array_length, "GrowableArrayBase::_len", 17, 25)                     \
    X(array_data, "GrowableArray<int>::_data", 11, 25)                         \
    X(heap_memory, "CodeHeap::_memory", 11, 25)                                \
    X(heap_segment_map, "CodeHeap::_segmap", 11, 25)                           \
    X(heap_segment_shift, "CodeHeap::_log2_segment_size", 11, 25)              \
    X(space_low, "VirtualSpace::_low", 11, 25)                                 \
    X(space_high, "VirtualSpace::_high", 11, 25)                               \
    X(block_is_used, "HeapBlock::Header::_used", 11, 25)                       \
    X(block_header_bytes, "HeapBlock", 11, 25)                                 \
    X(blob_name, "CodeBlob::_name", 11, 25)                                    \
    X(blob_size, "CodeBlob::_size", 11, 25)                                    \
    X(blob_frame_size, "CodeBlob::_frame_size", 11, 25)                        \
    X(blob_code, "CodeBlob::_code_begin", 11, 21)                              \
    AGAIN(blob_code, "CodeBlob::_code_offset", 25, 25)                         \
    X(blob_mutable_data, "CodeBlob::_mutable_data", 25, 25)                    \
    X(blob_relocation_size, "CodeBlob::_relocation_size", 25, 25)              \
    X(nmethod_method, "CompiledMethod::_method", 11, 21)                       \
    AGAIN(nmethod_method, "nmethod::_method", 25, 25)                          \
    X(nmethod_compile_id, "nmethod::_compile_id", 11, 25)                      \
    X(nmethod_entry, "nmethod::_verified_entry_point", 11, 21)                 \
    AGAIN(nmethod_entry, "nmethod::_verified_entry_offset", 25, 25)            \
    X(nmethod_entry_bci, "nmethod::_entry_bci", 11, 25)                        \
    X(nmethod_stubs, "nmethod::_stub_offset", 11, 25)                          \
    X(nmethod_deopt, "CompiledMethod::_deopt_handler_begin", 11, 21)           \
    AGAIN(nmethod_deopt, "nmethod::_deopt_handler_offset", 25, 25)             \
    X(nmethod_handle_deopt, "CompiledMethod::_deopt_mh_handler_begin", 11, 21) \
    AGAIN(nmethod_handle_deopt, "nmethod::_deopt_mh_handler_offset", 25, 25)   \
    X(nmethod_original_pc, "nmethod::_orig_pc_offset", 11, 25)                 \
    X(nmethod_immutable_data, "nmethod::_immutable_data", 25, 25)              \
    X(nmethod_pcs, "nmethod::_scopes_pcs_offset", 11, 25)                      \
    X(nmethod_pcs_end, "nmethod::_dependencies_offset", 11, 21)                \
    X(nmethod_scopes, "CompiledMethod::_scopes_data_begin", 11, 21)            \
    AGAIN(nmethod_scopes, "nmethod::_scopes_data_offset", 25, 25)              \
    X(nmethod_metadata, "nmethod::_metadata_offset", 11, 21)                   \
    X(pc_offset, "PcDesc::_pc_offset", 11, 25)                                 \
    X(pc_scope, "PcDesc::_scope_decode_offset", 11, 25)                        \
    X(pc_bytes, "PcDesc", 11, 25)                                              \
    X(method_constant_part, "Method::_constMethod", 11, 25)                    \
    X(method_pool, "ConstMethod::_constants", 11, 25)                          \
    X(method_flags, "ConstMethod::_flags", 11, 17)                             \
    AGAIN(method_flags, "ConstMethod::_flags._flags", 21, 25)                  \
    X(method_code_size, "ConstMethod::_code_size", 11, 25)                     \
    X(method_name, "ConstMethod::_name_index", 11, 25)                         \
    X(method_signature, "ConstMethod::_signature_index", 11, 25)               \
    X(method_header_bytes, "ConstMethod", 11, 25)                              \
    X(pool_class, "ConstantPool::_pool_holder", 11, 25)                        \
    X(pool_length, "ConstantPool::_length", 11, 25)                            \
    X(pool_header_bytes, "ConstantPool", 11, 25)                               \
    X(source_file, "InstanceKlass::_source_file_name_index", 11, 11)           \
    AGAIN(source_file, "ConstantPool::_source_file_name_index", 17, 25)        \
    X(class_name, "Klass::_name", 11, 25)                                      \
    X(symbol_length, "Symbol::_length", 11, 25)                                \
    X(symbol_text, "Symbol::_body", 11, 25)                                    \
    X(flags, "JVMFlag::flags", 11, 25)                                         \
    X(flag_count, "JVMFlag::numFlags", 11, 25)                                 \
    X(flag_name, "JVMFlag::_name", 11, 25)                                     \
    X(flag_value, "JVMFlag::_addr", 11, 25)                                    \
    X(flag_bytes, "JVMFlag", 11, 25)                                           \
    X(java_heap, "Universe::_collectedHeap", 11, 25)                           \
    X(java_heap_collections, "CollectedHeap::_total_collections", 11, 25)      \
    X(counters, "PerfMemory::_prologue", 11, 25)                               \
    X(counters_first, "PerfDataPrologue::entry_offset", 11, 25)                \
    X(counters_count, "PerfDataPrologue::num_entries", 11, 25)                 \
    X(counter_size, "PerfDataEntry::entry_length", 11, 25)                     \
    X(counter_name, "PerfDataEntry::name_offset", 11, 25)                      \
    X(counter_value, "PerfDataEntry::data_offset", 11, 25)

#define HOTSPOT_DECLARE(member, ...) uint64_t member;
#define HOTSPOT_SKIP(...)

struct hotspot_layout {
    unsigned version; /* the JDK's major number */
    HOTSPOT_FIELDS(HOTSPOT_DECLARE, HOTSPOT_SKIP)
};

/* One JVM's memory, and how to read it. */
struct jvm {
    struct process_memory *memory;
    struct hotspot_layout layout;
};

/* Returns false if the JVM is still starting up, or sets *refusal to a new string if profd cannot
 * read it. */
bool hotspot_layout_read(struct jvm *jvm, const struct vm_symbols *symbols, char **refusal);

#define JVM_WORD(jvm, base, member) \
    process_memory_word((jvm)->memory, (base) + (jvm)->layout.member)
#define JVM_INT(jvm, base, member) process_memory_int((jvm)->memory, (base) + (jvm)->layout.member)
#define JVM_SHORT(jvm, base, member) \
    ((uint16_t)process_memory_number((jvm)->memory, (base) + (jvm)->layout.member, 2))

/* Reads a number in HotSpot's UNSIGNED5 coding, and moves *address past it. */
uint32_t jvm_read_compressed(const struct jvm *jvm, uint64_t *address);
