/* Prints the row of daemon/capture/bpf/python/layout-table.h for the CPython whose headers it is
 * compiled with. */
#define Py_BUILD_CORE
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>

#define MINOR PY_MINOR_VERSION
#if MINOR >= 14
#include <internal/pycore_interpframe_structs.h>
#elif MINOR >= 11
#include <internal/pycore_frame.h>
#endif

#define FIELD(name, value) printf(" .%s = %zu,", name, (size_t)(value))
#define OFFSET(name, type, member) FIELD(name, offsetof(type, member))
#define END(type, member) (offsetof(type, member) + sizeof((type *)0)->member)

/* The walker takes these for granted. */
_Static_assert(offsetof(PyTypeObject, tp_itemsize) == END(PyTypeObject, tp_basicsize), "");
_Static_assert(offsetof(PyASCIIObject, length) == offsetof(PyVarObject, ob_size), "");
_Static_assert(offsetof(PyUnicodeObject, data) == sizeof(PyCompactUnicodeObject), "");
_Static_assert(CO_OPTIMIZED == 1, "");
#if MINOR >= 11
_Static_assert(FRAME_OWNED_BY_GENERATOR == 1 && FRAME_OWNED_BY_FRAME_OBJECT == 2, "");
#endif

static void print_frame(void)
{
#if MINOR <= 10
    OFFSET("state_frame", PyThreadState, frame);
    FIELD("frame_read_bytes", END(PyFrameObject, f_lasti));
    OFFSET("frame_previous", PyFrameObject, f_back);
    OFFSET("frame_code", PyFrameObject, f_code);
    OFFSET("frame_instruction", PyFrameObject, f_lasti);
    FIELD("frame_words", sizeof(PyFrameObject) / sizeof(void *));
#elif MINOR <= 12
    OFFSET("state_frame", PyThreadState, cframe);
    OFFSET("cframe_frame", _PyCFrame, current_frame);
    OFFSET("cframe_previous", _PyCFrame, previous);
    OFFSET("frame_code", _PyInterpreterFrame, f_code);
    OFFSET("frame_instruction", _PyInterpreterFrame, prev_instr);
#else
    OFFSET("state_frame", PyThreadState, current_frame);
    OFFSET("frame_code", _PyInterpreterFrame, f_executable);
    OFFSET("frame_instruction", _PyInterpreterFrame, instr_ptr);
#endif
#if MINOR >= 11
    OFFSET("frame_read_bytes", _PyInterpreterFrame, localsplus);
    OFFSET("frame_previous", _PyInterpreterFrame, previous);
    OFFSET("frame_owner", _PyInterpreterFrame, owner);
#endif
#if MINOR == 11
    OFFSET("frame_is_entry", _PyInterpreterFrame, is_entry);
#endif
#if MINOR >= 14 && defined(Py_GIL_DISABLED)
    OFFSET("frame_tlbc_index", _PyInterpreterFrame, tlbc_index);
    OFFSET("code_tlbc", PyCodeObject, co_tlbc);
#endif
}

static void print_code(void)
{
    OFFSET("code_flags", PyCodeObject, co_flags);
    OFFSET("code_first_line", PyCodeObject, co_firstlineno);
    OFFSET("code_file", PyCodeObject, co_filename);
#if MINOR <= 9
    OFFSET("code_lines", PyCodeObject, co_lnotab);
#else
    OFFSET("code_lines", PyCodeObject, co_linetable);
#endif
#if MINOR <= 10
    FIELD("code_bytes", sizeof(PyCodeObject));
    OFFSET("code_name", PyCodeObject, co_name);
#else
    OFFSET("code_bytes", PyCodeObject, co_code_adaptive);
    FIELD("code_item_bytes", sizeof(uint16_t));
    OFFSET("code_name", PyCodeObject, co_qualname);
    OFFSET("code_first_traceable", PyCodeObject, _co_firsttraceable);
#endif
#if MINOR >= 12
    OFFSET("code_version", PyCodeObject, co_version);
    OFFSET("code_extra", PyCodeObject, co_extra);
#endif
}

/* offsetof() cannot find a bit field, so this sets the fields and looks at the bytes. */
static int print_string(void)
{
    PyASCIIObject string = {.state = {.kind = 1, .compact = 1, .ascii = 1}};
    uint32_t state;
    memcpy(&state, &string.state, sizeof state);
    int kind_bit = __builtin_ctz(state);
    OFFSET("bytes_text", PyBytesObject, ob_sval);
    OFFSET("string_state", PyASCIIObject, state);
    FIELD("string_kind_bit", kind_bit);
    FIELD("ascii_text", sizeof(PyASCIIObject));
    FIELD("compact_text", sizeof(PyCompactUnicodeObject));
    return state >> kind_bit == 0x19;
}

int main(void)
{
    FIELD("minor", MINOR);
#ifdef Py_GIL_DISABLED
    FIELD("is_free_threaded", 1);
#endif
    OFFSET("object_type", PyObject, ob_type);
    OFFSET("object_size", PyVarObject, ob_size);
    OFFSET("type_basic_size", PyTypeObject, tp_basicsize);
    OFFSET("state_thread_id", PyThreadState, thread_id);
    print_frame();
    print_code();
    return !print_string();
}
