/* The user's own folder for cached names. Without a usable one, everything works, more slowly. */
#pragma once

#include <glib.h>
#include <protobuf-c/protobuf-c.h>
#include <sys/stat.h>

#include "common/scoped.h"

#define CACHE_MAX_BYTES (256u << 20)
#define CACHE_MAX_FILES 4096
#define CACHE_FILE_MAX_BYTES (64u << 20)

/* Returns the environment, with a HOME and an XDG_CACHE_HOME that belong to no other user. Under
 * `sudo -E` root has the home of a user, who could forge names and source in a cache there. */
char **cache_environment(void);

struct cache_folder *cache_folder_new(void);
/* If anything was written, this deletes the files used longest ago, down to the limits. */
void cache_folder_trim(struct cache_folder *cache);
/* Trims it too. */
void cache_folder_free(struct cache_folder *cache);
DEFINE_SCOPED(cache_folder, cache_folder_free)

/* Returns the path of the file for `key`, which is any text, or NULL if there is no usable folder.
 * The caller frees it. */
char *cache_folder_path(struct cache_folder *cache, const char *key);

/* Returns the message stored under `key`, for protobuf_c_message_free_unpacked(), or NULL. */
void *cache_folder_read(struct cache_folder *cache, const char *key,
                        const ProtobufCMessageDescriptor *type);
void cache_folder_write(struct cache_folder *cache, const char *key,
                        const ProtobufCMessage *message);

/* Returns text that changes whenever the file's content may have. The caller frees it. */
char *cache_file_version(const struct stat *status);
