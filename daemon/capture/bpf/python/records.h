/*
 * What BPF sends about a Python thread: its frames, as a sample's runtime section, and the names
 * and line table of each code object, as runtime data ahead of the first sample that needs them.
 * All of it comes from the process's own memory, so none of it can be trusted.
 */
#pragma once

#include <linux/types.h>

/* A deeper stack keeps the frames at its leaf end. */
#define PYTHON_FRAMES_MAX 2048
/* Longer texts are cut. */
#define PYTHON_NAME_MAX_BYTES 1024
#define PYTHON_FILE_MAX_BYTES 4096
#define PYTHON_LINES_MAX_BYTES 49152
/* A code object that is still in use is sent again after this long, about a minute. The daemon may
 * therefore forget any code object that it has not seen for longer. */
#define PYTHON_RESEND_NS (1ull << 36)
#define PYTHON_NEAR_IP_BYTES 24

enum python_status {
    PYTHON_WHOLE,
    PYTHON_CUT, /* the outermost frames are missing, because of a limit */
    /* The chain failed a check, but is whole without its innermost eval loop. That is all of it
     * only if that loop is just starting. */
    PYTHON_WITHOUT_INNERMOST,
    PYTHON_TORN, /* the chain failed a check. The section has no frames. */
};

struct python_frame {
    /* Names the code object within its process. 0 for a frame that Python itself would not show. */
    __u64 code_id;
    /* Up to 3.10: the frame's address, which its eval loop holds. From 3.11 on: 0, except in the
     * outermost frame of each eval loop, where it is the address of one of that loop's locals. */
    __u64 anchor;
    __s64 position; /* in bytes of bytecode; negative before the first instruction */
};

struct python_section {
    __u16 layout;         /* an index into python_layouts */
    __u8 status;          /* enum python_status */
    __u8 has_trampolines; /* a code object has the extra data that `-X perf` adds */
    __u32 count;
    /* From 3.12 on: the machine code around the instruction pointer, which is in the middle. */
    __u8 near_ip[PYTHON_NEAR_IP_BYTES];
    struct python_frame frames[]; /* leaf first */
};

#define PYTHON_SECTION_MAX_BYTES \
    (sizeof(struct python_section) + PYTHON_FRAMES_MAX * sizeof(struct python_frame))

struct python_text {
    __u16 bytes;
    __u8 width; /* bytes for each character: 1, 2 or 4. It is 0 if the text could not be read. */
    __u8 is_cut;
};

/* The bytes of the name, the file and the line table follow, in that order. */
struct python_code_record {
    __u64 id;
    __u32 layout;
    __u32 flags; /* co_flags */
    __s32 first_line;
    struct python_text name;
    struct python_text file;
    struct python_text lines;
    /* These inode numbers say whose files the path refers to. */
    __u32 mount_namespace; /* 0 if the process has the same root and mounts as PID 1 */
    __u32 root;
    __u32 working_directory;
    __u32 unused;
};

#define PYTHON_CODE_MAX_BYTES                                                            \
    (sizeof(struct python_code_record) + PYTHON_NAME_MAX_BYTES + PYTHON_FILE_MAX_BYTES + \
     PYTHON_LINES_MAX_BYTES)
