/* Recognises a file that holds CPython: an executable or libpython. */
#pragma once

#include "worker/elf/elf-file.h"

struct python_file {
    /* The minor version of Python 3. It is 0 for a version before 3.6. */
    uint32_t minor;
    /* The eval loop, _PyEval_EvalFrameDefault, without its cold parts. Its size may be 0. */
    uint64_t eval_address;
    uint64_t eval_size;
};

/* Returns false if the file's symbols do not define the interpreter. */
bool python_file_read(const struct elf_file *file, struct python_file *python);
