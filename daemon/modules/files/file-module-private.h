/* What file-module.c shares with embedded-modules.c. */
#pragma once

#include "daemon/modules/files/copy-plan.h"
#include "daemon/modules/files/file-module.h"

/* One executable segment of an image that is embedded in a file. */
struct embedded_code {
    struct byte_range range;
    struct module *module; /* a reference */
};

/* The `source` of a module that is a file. */
struct file_module {
    struct file_modules *files;
    struct module *module;
    const char *path;
    struct file_identity identity;
    struct byte_range image; /* the whole file, unless the module is an embedded image */
    GArray *embedded;        /* struct embedded_code, or NULL */
    bool has_foreign_code;   /* code has run outside the file's own executable segments */
    uint32_t first_uid;
    struct file_mapper mappers[2]; /* the latest, and the last through which the file was found */
    bool was_mapped;               /* it was still mapped when it was last inspected */
    /* It is not on the own root, or its process has another root folder. */
    bool is_elsewhere;
    unsigned debug_retries;
    bool is_retrying; /* its debug files are due to be searched for again */
    struct debug_watch watch;
    bool is_renewed; /* another module has taken its place in `known` */

    int path_fd;
    bool is_deleted;
    int copy_fd;
    struct file_trust copy_trust;
    enum file_part copied;
    struct copy_plan plan;
    struct copy_charge charge;
    struct debug_files debug;
    unsigned descriptors;
    GList open_link; /* in `open_files` while it has descriptors */

    /* The state of the job that keeps the file. */
    bool is_being_kept;
    enum file_part copying;
    unsigned copy_attempts;
    unsigned slow_copies;
    int64_t next_keep_ns;
    GSList *requests; /* struct open_request, until each is finished */
};

static inline bool is_small(const struct file_module *file)
{
    return file->image.end - file->image.start <= SMALL_FILE_BYTES;
}

static inline void update_needs_identifying(struct file_module *file)
{
    file->module->needs_identifying =
        file->is_renewed || file->embedded || debug_watch_wants_frames(&file->watch);
}

/* Finds or makes the module of an image inside `outer`. It is not a new reference. */
struct file_module *file_module_of_image(const struct file_module *outer, struct byte_range image);
