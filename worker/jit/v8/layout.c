#include "worker/jit/v8/layout.h"

#include <glib.h>

#define NO_CONSTANT (-1)
#define OPERANDS_22 "5333213432103311111111111111111101111121"
#define OPERANDS_24 "643321343331003311101111111111111111101111121"

/* The columns are in the order of struct v8_version. */
static const struct v8_version versions[] = {
    {10, 2, 18,    128,   16, 24,  0,  40,    48, 32, 56, 2,
     6,  7, false, false, 16, 616, 80, 17720, 0,  0,  ""},
    {11, 3, 20, 16, 16, 24, 40, 56, 48, 32, 54, 2, 6, 7, false, false, 16, 576, 80, 384, 0, 0, ""},
    {12, 4, 22,    32,    8,  16,  40, 52,  48, 24, 64,         2,
     6,  7, false, false, 24, 432, 24, 272, 0,  12, OPERANDS_22},
    {13, 6, 24,   32,   8,  16,  40, 56,  52, 24, 64,         3,
     7,  8, true, true, 64, 568, 24, 320, 4,  14, OPERANDS_24},
};

static const char *const type_names[V8_TYPE_COUNT] = {
    [V8_BYTECODE_ARRAY] = "BytecodeArray",
    [V8_BYTE_ARRAY] = "ByteArray",
    [V8_CODE] = "Code",
    [V8_FIXED_ARRAY] = "FixedArray",
    [V8_INSTRUCTION_STREAM] = "InstructionStream",
    [V8_INTERPRETER_DATA] = "InterpreterData",
    [V8_MAP] = "Map",
    [V8_PROTECTED_FIXED_ARRAY] = "ProtectedFixedArray",
    [V8_SCOPE_INFO] = "ScopeInfo",
    [V8_SCRIPT] = "Script",
    [V8_SHARED_FUNCTION_INFO] = "SharedFunctionInfo",
    [V8_SHARED_FUNCTION_INFO_WRAPPER] = "SharedFunctionInfoWrapper",
    [V8_TRUSTED_BYTE_ARRAY] = "TrustedByteArray",
    [V8_TRUSTED_FIXED_ARRAY] = "TrustedFixedArray",
    [V8_TRUSTED_WEAK_FIXED_ARRAY] = "TrustedWeakFixedArray",
    [V8_WEAK_ARRAY_LIST] = "WeakArrayList",
    [V8_WEAK_FIXED_ARRAY] = "WeakFixedArray",
};

struct constants {
    struct process_memory *memory;
    const struct vm_symbols *symbols;
};

static int32_t read_variable(const struct constants *constants, const char *name)
{
    uint64_t address = vm_symbols_find(constants->symbols, name).address;
    return address ? process_memory_int(constants->memory, address) : NO_CONSTANT;
}

/* A name ends in a C++ type that changes from version to version, so `name` is only its start. */
static int32_t read_constant(const struct constants *constants, const char *name)
{
    g_autofree char *symbol = g_strconcat(V8_CONSTANT_PREFIX, name, NULL);
    return read_variable(constants, symbol);
}

static int32_t read_type(const struct constants *constants, const char *type)
{
    g_autofree char *name = g_strconcat("type_", type, "__", NULL);
    return read_constant(constants, name);
}

char *v8_layout_read(struct process_memory *memory, const struct vm_symbols *symbols,
                     struct v8_layout *layout)
{
    const struct constants *constants = &(struct constants){memory, symbols};
    int32_t major = read_variable(constants, V8_MAJOR);
    int32_t minor = read_variable(constants, V8_MINOR);
    *layout = (struct v8_layout){0};
    for (size_t i = 0; i < G_N_ELEMENTS(versions); i++)
        if (versions[i].major == major && versions[i].minor == minor)
            layout->version = versions[i];
    if (!layout->version.major) {
        g_autofree char *version =
            major > 0 ? g_strdup_printf("V8 %d.%d", major, minor) : g_strdup("another V8");
        return g_strdup_printf("profd reads Node 18, 20, 22 and 24, and this one has %s", version);
    }
    if (read_constant(constants, "TaggedSize") != sizeof(uint64_t))
        return g_strdup("this build of V8 compresses its pointers");

    for (enum v8_type type = 0; type < V8_TYPE_COUNT; type++)
        layout->types[type] = read_type(constants, type_names[type]);
    layout->function_shared = read_constant(constants, "class_JSFunction__shared__");
    layout->shared_name = read_constant(constants, "class_SharedFunctionInfo__name_or_scope_info");
    layout->shared_script = read_constant(constants, "class_SharedFunctionInfo__script");
    int32_t flags = read_constant(constants, "class_SharedFunctionInfo__flags");
    layout->shared_flags = flags;
    layout->shared_literal_id = flags + (int32_t)sizeof flags;
    layout->baseline_kind = read_constant(constants, "CodeKindBaseline");
    layout->regexp_frame_type = MAX(read_constant(constants, "frametype_IrregexpFrame"), 0);
    layout->bytecode_sizes = vm_symbols_find(symbols, V8_BYTECODE_SIZES);
    if ((layout->function_shared | layout->shared_name | layout->shared_script | flags |
         layout->baseline_kind | layout->types[V8_SHARED_FUNCTION_INFO]) < 0)
        return g_strdup_printf("this build of Node %u does not describe its objects",
                               layout->version.node);
    return NULL;
}
