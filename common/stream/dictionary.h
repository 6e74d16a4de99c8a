/*
 * Everything that samples and events refer to, by id. Entries are interned: adding an equal one
 * returns the first one's id. Ids of each kind are dense and count from 1; id 0 means none, and
 * reads as an entry of zeros. An entry refers only to entries that were added before it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "common/scoped.h"

#define STRING_MAX_BYTES 65536
#define INLINE_MAX_DEPTH 256
/* Readers refuse a deeper stack. An ancestor process that is further away reads as "[lost]". */
#define STREAM_MAX_DEPTH 32768
/* A task's ids are kept for this many levels of PID namespaces below the daemon's. */
#define NESTED_NAMESPACES_MAX 4
#define UID_UNKNOWN UINT32_MAX

enum entry_kind {
    ENTRY_STRING,
    ENTRY_MODULE,
    ENTRY_FUNCTION,
    ENTRY_LOCATION,
    ENTRY_STACK,
    ENTRY_PROCESS,
    ENTRY_THREAD,
    ENTRY_KIND_COUNT,
};

/* The values of the enums below are those in the stream. */
enum module_kind {
    MODULE_UNKNOWN, /* "[unknown]": an address in no known mapping */
    MODULE_FILE,
    MODULE_KERNEL,    /* "[kernel]"; offsets are from _text, to hide the kernel's address */
    MODULE_VDSO,      /* "[vdso]" */
    MODULE_ANONYMOUS, /* "[anonymous]": generated code; offsets are addresses */
    MODULE_LOST,      /* "[lost]": replaces entries that are missing from a stream */
    MODULE_SCRIPT,    /* a source file that is interpreted */
};

enum language {
    LANGUAGE_NONE,
    LANGUAGE_PYTHON,
    LANGUAGE_JAVA,
    LANGUAGE_JAVASCRIPT,
    LANGUAGE_COUNT,
};

/* The `file_id` of a module that stands for code of its kind that is folded, lost or unread. */
#define FILE_ID_PLACEHOLDER UINT64_MAX

struct module_entry {
    uint64_t file_id;    /* tells apart files that share a path and build-id; see chunk.proto */
    int64_t modified_ns; /* the file's mtime: Unix time in every stream */
    uint32_t kind;       /* enum module_kind */
    uint32_t path;       /* string */
    uint32_t build_id;   /* string, in hexadecimal */
    uint32_t owner_uid;  /* of the file */
    uint32_t segments;   /* string: how offsets map to addresses; see chunk.proto */
    uint32_t language; /* enum language: that of a script, or of the runtime in any other module */
    uint32_t unread_reason; /* string: why that runtime's interpreted frames cannot be read */
};

/* Whether a function has debug information and, if not, why. */
enum debug_info {
    DEBUG_INFO_ABSENT,
    DEBUG_INFO_PRESENT,
    DEBUG_INFO_UNREADABLE, /* in a form that libdw cannot read */
    DEBUG_INFO_STALE,      /* a separate debug file was found, but belongs to another build */
    DEBUG_INFO_NOT_READ,   /* the daemon had not read it yet, or no longer had the file */
    DEBUG_INFO_TOO_LARGE,  /* for the daemon's memory budget */
    /* With these, the function has lines but no inlined functions: see DebugInfo in chunk.proto. */
    DEBUG_INFO_INLINES_MISSING,
    DEBUG_INFO_INLINES_STALE,
    DEBUG_INFO_INLINES_UNREADABLE,
    DEBUG_INFO_INLINES_UNKNOWN_GO,
    DEBUG_INFO_COUNT,
};

static inline bool debug_info_lacks_only_inlines(enum debug_info debug_info)
{
    return debug_info >= DEBUG_INFO_INLINES_MISSING && debug_info <= DEBUG_INFO_INLINES_UNKNOWN_GO;
}

enum name_quality {
    NAME_QUALITY_UNNAMED, /* the location has no frames yet */
    NAME_QUALITY_NONE,    /* it has a frame, with no function name */
    NAME_QUALITY_SYMBOL,
    NAME_QUALITY_LINES,
};

struct function_entry {
    /* Where its code starts, as objdump shows it. 0 when inlined, or when nothing is known. */
    uint64_t address;
    uint32_t module;
    uint32_t name; /* string, demangled and without parameters; none without a symbol */
    /* `file` is a string: the file that defines the function or, if `line` is 0, the file that was
     * compiled. */
    uint32_t file;
    uint32_t line;
    uint32_t size;       /* of the code at `address` */
    uint32_t debug_info; /* enum debug_info */
    uint32_t signature;  /* string: its parameters and qualifiers, "(int) const"; often none */
    /* 1 if the name is not private to a source file. A module's public entries with the same name
     * and signature are versions of one function. */
    uint32_t is_public;
    /* In a script: its lines from `line` on, or 0 for top-level code and the body of a class. */
    uint32_t line_count;
};

/* The source position of a location within one function. A location in inlined code has several. */
struct source_frame {
    uint32_t function;
    uint32_t file; /* string */
    uint32_t line;
};

struct location_entry {
    /* The offset in the module's file. A caller's frame has its return address minus one, which
     * lies inside the call instruction. */
    uint64_t offset;
    uint32_t module;
};

/* One frame in the prefix tree of all stacks. A stack's id is the id of its leaf node. Kernel
 * frames are on the leaf side of user frames. */
struct stack_entry {
    uint32_t parent; /* stack: the caller */
    uint32_t location;
};

struct nested_id {
    uint32_t pid_namespace; /* its inode number; 0 in an unused slot */
    uint32_t id;
};

/* A pool stands for many processes of one program. Its PIDs and times are 0. */
enum pool {
    POOL_NONE,
    POOL_OF_PROCESSES, /* they share a label */
    POOL_OF_LABELS,    /* their labels were left out */
};

/* A process as it was from `since_ns` on. Entries of one process share `pid` and `start_ns`.
 * Entries are compared as bytes, so they must have no padding. */
struct process_entry {
    int64_t start_ns;
    int64_t since_ns;
    uint32_t pid;
    uint32_t parent;   /* process: the parent as it was at the fork */
    uint32_t name;     /* string */
    uint32_t cgroup;   /* string: its path in the unified hierarchy */
    uint32_t uid;      /* or UID_UNKNOWN */
    uint32_t dumpable; /* 1 if the user `uid` may inspect the process */
    uint32_t label;    /* string: "python3 billing.py"; none if there is nothing to add to `name` */
    uint32_t container; /* string: the container's id; none outside containers */
    uint32_t host_name; /* string: the container's own host name, or none */
    uint32_t pool;      /* enum pool */
    struct nested_id nested[NESTED_NAMESPACES_MAX]; /* outermost first */
};

struct thread_entry {
    uint32_t process;
    uint32_t tid;
    uint32_t name;                               /* string */
    uint32_t nested_tids[NESTED_NAMESPACES_MAX]; /* in the namespaces of its process */
};

struct dictionary *dictionary_new(void);
void dictionary_free(struct dictionary *dictionary);
DEFINE_SCOPED(dictionary, dictionary_free)

/* Returns the highest id of that kind. */
uint32_t dictionary_count(const struct dictionary *dictionary, enum entry_kind kind);
size_t dictionary_bytes(const struct dictionary *dictionary);

/* Accepts any bytes, and truncates at STRING_MAX_BYTES. NULL and "" have id 0. */
uint32_t dictionary_add_string(struct dictionary *dictionary, const char *text);
uint32_t dictionary_add_module(struct dictionary *dictionary, const struct module_entry *entry);
uint32_t dictionary_add_function(struct dictionary *dictionary, const struct function_entry *entry);
uint32_t dictionary_add_location(struct dictionary *dictionary, uint32_t module, uint64_t offset);
uint32_t dictionary_add_stack(struct dictionary *dictionary, uint32_t parent, uint32_t location);
uint32_t dictionary_add_process(struct dictionary *dictionary, const struct process_entry *entry);
uint32_t dictionary_add_thread(struct dictionary *dictionary, const struct thread_entry *entry);

/* Start to fetch into the CPU's cache what a call will soon need: dictionary_add_stack(),
 * dictionary_add_location() or dictionary_entry(). */
void dictionary_prefetch_stack(const struct dictionary *dictionary, uint32_t parent,
                               uint32_t location);
void dictionary_prefetch_location(const struct dictionary *dictionary, uint32_t module,
                                  uint64_t offset);
void dictionary_prefetch_entry(const struct dictionary *dictionary, enum entry_kind kind,
                               uint32_t id);

/* Adds the location that stands for a whole kind of module, named "[kernel]", "[unknown]" or
 * "[lost]". It never equals a real location. */
uint32_t dictionary_add_pseudo_location(struct dictionary *dictionary, enum module_kind kind);

/* Names the location. `frames` run from the real function to the innermost inlined one. They
 * replace an earlier name if they have a higher name_quality. At equal quality, they replace it
 * only if the earlier name is DEBUG_INFO_NOT_READ and the new one is not, or if only the new one
 * has lines. */
void dictionary_name_location(struct dictionary *dictionary, uint32_t location,
                              const struct source_frame *frames, size_t count);
/* Names the location, whatever name it has. */
void dictionary_replace_name(struct dictionary *dictionary, uint32_t location,
                             const struct source_frame *frames, size_t count);
enum name_quality dictionary_name_quality(const struct dictionary *dictionary, uint32_t location);
/* Returns the locations whose names have been replaced, in order of replacement. The result is
 * valid until the next dictionary_name_location(). */
const uint32_t *dictionary_renamed(const struct dictionary *dictionary, size_t *count);

/* A string is valid as long as the dictionary. Other results are valid until an entry of their kind
 * is added. */
const char *dictionary_string(const struct dictionary *dictionary, uint32_t id);
const struct module_entry *dictionary_module(const struct dictionary *dictionary, uint32_t id);
const struct function_entry *dictionary_function(const struct dictionary *dictionary, uint32_t id);
const struct location_entry *dictionary_location(const struct dictionary *dictionary, uint32_t id);
const struct stack_entry *dictionary_stack(const struct dictionary *dictionary, uint32_t id);
const struct process_entry *dictionary_process(const struct dictionary *dictionary, uint32_t id);
const struct thread_entry *dictionary_thread(const struct dictionary *dictionary, uint32_t id);

/* Returns the process's host name. A container gets that a moment after it starts, so an entry
 * without one takes it from another entry of its container. */
uint32_t dictionary_host_name(const struct dictionary *dictionary,
                              const struct process_entry *process);

/* Returns the process's label or, if it has none, its name. */
static inline uint32_t process_entry_label(const struct process_entry *process)
{
    return process->label ?: process->name;
}

/* Sets *count to 0 while the location has no name. */
const struct source_frame *dictionary_frames(const struct dictionary *dictionary, uint32_t location,
                                             size_t *count);

/* These two work for any kind except ENTRY_STRING. An entry is the struct of its kind, such as
 * struct module_entry. */
uint32_t dictionary_add(struct dictionary *dictionary, enum entry_kind kind, const void *entry);
const void *dictionary_entry(const struct dictionary *dictionary, enum entry_kind kind,
                             uint32_t id);
