/* Where one version of CPython keeps what a walk of its frames needs. */
#pragma once

#include <linux/types.h>

/* Fields are offsets unless they say otherwise. They are single bytes, so that the verifier knows
 * their bounds. A field that a version lacks is 0. */
struct python_layout {
    __u8 minor; /* 11 for Python 3.11 */
    __u8 is_free_threaded;

    __u8 object_type;
    __u8 object_size;     /* ob_size */
    __u8 type_basic_size; /* tp_itemsize follows it */

    __u8 state_thread_id;
    __u8 state_frame; /* the current frame, or in 3.11 and 3.12 the current _PyCFrame */
    __u8 cframe_frame;
    __u8 cframe_previous;

    __u8 frame_read_bytes; /* a size: enough for the fields below */
    __u8 frame_previous;
    __u8 frame_code;
    __u8 frame_instruction; /* f_lasti up to 3.10; a pointer from 3.11 on */
    __u8 frame_owner;
    __u8 frame_is_entry;
    __u8 frame_tlbc_index; /* which thread's copy of the bytecode the frame runs */

    __u8 code_bytes; /* a size: the type's tp_basicsize. From 3.11 on, the bytecode starts here. */
    __u8 code_item_bytes; /* a size: the type's tp_itemsize */
    __u8 code_flags;
    __u8 code_first_line;
    __u8 code_name; /* co_qualname from 3.11 on */
    __u8 code_file;
    __u8 code_lines;
    __u8 code_version;
    __u8 code_extra; /* where `-X perf` keeps the code's trampoline */
    __u8 code_first_traceable;
    __u8 code_tlbc;

    __u8 bytes_text;
    __u8 string_state;
    __u8 string_kind_bit; /* a bit's number in the state. The bits `compact` and `ascii` follow. */
    __u8 ascii_text;
    __u8 compact_text; /* any other string has a pointer to its text here */

    __u8 frame_words; /* up to 3.10: the frame type's tp_basicsize, in words */
};

/* Up to 3.10, each frame is an object, and has an eval loop of its own on the C stack. */
static inline int python_has_frame_objects(unsigned minor)
{
    return minor <= 10;
}
