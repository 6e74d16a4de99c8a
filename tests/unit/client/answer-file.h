/* Reads a file of expected answers. answers/README.md describes the format. */
#pragma once

#include "tests/unit/client/profile-fixture.h"

struct question {
    char *text;         /* "callers main" */
    guint line;         /* where the question starts in the file */
    GPtrArray *filters; /* "KEY = VALUE" */
    GString *answer;    /* each line ends in a newline */
};

struct answer_file {
    struct fixture *fixture;
    GPtrArray *made_with; /* "KEY = VALUE" */
    GPtrArray *questions; /* struct question */
};

/* Aborts the test if the file is not valid. */
struct answer_file *answer_file_read(const char *path);
void answer_file_free(struct answer_file *file);
DEFINE_SCOPED(answer_file, answer_file_free)
