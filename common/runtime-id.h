/* Numbers the language runtimes, for the BPF programs, the worker and the daemon alike. */
#pragma once

enum runtime_id {
    RUNTIME_NONE,
    RUNTIME_GO,
    RUNTIME_PERF_MAP,
    RUNTIME_PYTHON,
    RUNTIME_JIT,
    /* These two are ids of files only. RUNTIME_JIT handles their code. */
    RUNTIME_HOTSPOT,
    RUNTIME_V8,
};
