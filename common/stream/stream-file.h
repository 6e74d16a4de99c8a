/* A stream in a file: a magic number, then checksummed zstd frames that each hold whole Records. */
#pragma once

#include "common/stream/framing.h"

/* Turns Records into a file's bytes. Its first output starts with the magic number. */
struct file_packer *file_packer_new(int zstd_level);
void file_packer_free(struct file_packer *packer);
DEFINE_SCOPED(file_packer, file_packer_free)

/* Appends `records`, of any size, to `out` as one or more frames. */
void file_packer_pack(struct file_packer *packer, const GByteArray *records, GByteArray *out);

/* Reads from the position of `fd`, which it borrows and which may be a pipe. */
struct file_reader *file_reader_new(int fd);
void file_reader_free(struct file_reader *reader);
DEFINE_SCOPED(file_reader, file_reader_free)

/*
 * The next Record, valid until the next call; none is given before its frame's checksum has held.
 * The first is a Header of a version that we read. NULL with no error: the file ends between
 * frames, and the caller knows whether it has seen an End. Fails with ERROR_FAILED (not a
 * profile), ERROR_TOO_NEW, ERROR_CUT_SHORT, ERROR_DAMAGED or errno; messages do not name the file.
 * When a file grows, a later call goes on from where it ended, between frames or inside one.
 */
const Profd__Record *file_reader_next(struct file_reader *reader, GError **error);
/* What its frames have decompressed to so far. */
uint64_t file_reader_unpacked_bytes(const struct file_reader *reader);
