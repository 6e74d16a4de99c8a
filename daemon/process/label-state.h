/* What the process table knows of one process's label. process-labels.c keeps it up to date. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct label_state {
    GRefString *program; /* the label from its arguments, or NULL */
    const char *role;    /* the label from its title, which takes precedence; or NULL */
    /* A child has its parent's title until it sets its own, so this role is not the child's. */
    const char *inherited_role;
    bool may_have_unknown_title; /* it may have inherited a title that was not read */
    bool has_exec_id;
    uint16_t exec_id;      /* of the program that the label belongs to */
    bool awaits_arguments; /* it is in an exec, at whose end BPF sends them */
    bool wants_read;       /* of /proc */
    unsigned reads;        /* of /proc, since it last wanted one */
    bool has_swept_title;  /* its title has been read from /proc, or soon will be */
    bool has_read_title;
    int64_t next_read_ns;    /* without BPF: of its title */
    struct label_read *read; /* the read that is under way for this program, or NULL */
};
