/* The names and limits of the symbols in a JitSymbols message. */
#pragma once

/* Node has about 540. */
#define JIT_SYMBOLS_MAX 1024
#define JIT_SYMBOLS_MAX_BYTES (64u << 10)

#define HOTSPOT_GC_EPOCH "_ZN9CodeCache9_gc_epochE"
#define HOTSPOT_UNLOADING_CYCLE "_ZN9CodeCache16_unloading_cycleE"
#define HOTSPOT_SWEEPS "_ZN14NMethodSweeper11_traversalsE"
#define HOTSPOT_REDEFINITIONS "_ZN11JvmtiExport19_redefinition_countE"
#define HOTSPOT_KEEPS_FRAME_POINTERS "PreserveFramePointer"
#define HOTSPOT_STUB_LIST "_ZN12StubCodeDesc5_listE"

#define V8_CONSTANT_PREFIX "v8dbg_"
#define V8_MAJOR "_ZN2v88internal7Version6major_E"
#define V8_MINOR "_ZN2v88internal7Version6minor_E"
#define V8_BYTECODE_SIZES "_ZN2v88internal11interpreter9Bytecodes14kBytecodeSizesE"
