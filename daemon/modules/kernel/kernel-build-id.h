/* The running kernel's build-id, by which profctl finds its debug file. */
#pragma once

/* `notes_path` has the kernel's ELF notes. Returns hexadecimal digits that the caller frees, or
 * NULL. */
char *kernel_build_id_read(const char *notes_path);
