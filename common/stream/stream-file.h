/* A stream in a file: a magic number, then checksummed zstd frames that each hold whole Records. */
#pragma once

#include "common/stream/framing.h"

/* Compresses Records into a file's bytes. The packer's first output starts with the magic
 * number. */
struct file_packer *file_packer_new(int zstd_level);
void file_packer_free(struct file_packer *packer);
DEFINE_SCOPED(file_packer, file_packer_free)

/* Appends `records`, of any size, to `out` as one or more frames. */
void file_packer_pack(struct file_packer *packer, const GByteArray *records, GByteArray *out);

/* Reads from the current offset of `fd`, which may be a pipe. Borrows `fd`. */
struct file_reader *file_reader_new(int fd);
void file_reader_free(struct file_reader *reader);
DEFINE_SCOPED(file_reader, file_reader_free)

/*
 * Returns the next Record, which is valid until the next call. A Record is returned only after its
 * frame's checksum is verified. The first Record is a Header of a supported version. Returns NULL
 * without an error if the file ends between frames; the caller must check whether it has seen an
 * End. Fails with ERROR_FAILED (not a profile), ERROR_TOO_NEW, ERROR_CUT_SHORT, ERROR_DAMAGED or an
 * errno, and messages do not name the file. If the file grows, a later call continues where the
 * last one stopped, even inside a frame.
 */
const Profd__Record *file_reader_next(struct file_reader *reader, GError **error);
/* Makes the reader go on at the current offset of `fd`, which is the start of a file or else of a
 * frame past its Header. This is much cheaper than making a new reader. */
void file_reader_restart(struct file_reader *reader, int fd, bool is_past_header);
/* How many bytes have been read from the descriptor, but not yet decompressed. */
size_t file_reader_buffered_bytes(const struct file_reader *reader);
/* How many bytes the frames have decompressed to so far. */
uint64_t file_reader_unpacked_bytes(const struct file_reader *reader);
