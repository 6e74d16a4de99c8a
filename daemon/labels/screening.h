/* The quick tests by which BPF decides whose arguments or title to copy. The daemon shares them, so
 * that BPF passes every program that the daemon knows. */
#pragma once

#include <linux/types.h>

/* The most bytes that are copied of one command line, after its long arguments have been cut. */
#define ARGUMENTS_MAX_BYTES (30 << 10)
/* No more than this of a command line is looked at. */
#define ARGUMENTS_SCANNED_MAX_BYTES (512 << 10)
/* These two include the terminator. Little but the name of an option matters. */
#define OPERAND_MAX_BYTES 512
#define OPTION_MAX_BYTES 96
/* It replaces the last byte of an argument that was cut. No label may hold it. */
#define ARGUMENT_CUT_MARK '\1'
#define TITLE_MAX_BYTES 256

/* A hash of the letters that begin the last word of a program's base name. So it ignores a folder,
 * a target and a version: "gcc" and "/usr/bin/x86_64-linux-gnu-gcc-12" have one stem. All zeros is
 * the state before the first character. */
struct program_stem {
    __u32 hash;
    __u8 is_in_word;
    __u8 is_past_letters;
};

static inline void program_stem_add(struct program_stem *stem, char character)
{
    int is_letter = character >= 'a' && character <= 'z';
    stem->is_past_letters |= !is_letter;
    if (!stem->is_past_letters)
        stem->hash = (stem->is_in_word ? stem->hash * 131 : 0) + character;
    stem->is_in_word = 1;
    if (character == '/' || character == '-')
        stem->is_in_word = stem->is_past_letters = 0;
}

static inline __attribute__((always_inline)) int name_starts_with(const char *name,
                                                                  const char *prefix)
{
    for (unsigned i = 0; i < __builtin_strlen(prefix); i++)
        if (name[i] != prefix[i])
            return 0;
    return 1;
}

/* True if a process with this name may have a title that titles.c knows. */
static inline int is_titled_server(const char *name)
{
    return name_starts_with(name, "postgres") || name_starts_with(name, "postmaster") ||
           name_starts_with(name, "nginx") || name_starts_with(name, "openresty") ||
           name_starts_with(name, "php-fpm") || name_starts_with(name, "gunicorn") ||
           name_starts_with(name, "redis-") || name_starts_with(name, "valkey-") ||
           name_starts_with(name, "sshd");
}
