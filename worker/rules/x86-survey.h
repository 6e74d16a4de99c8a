/* What a file's instructions show of its functions: where they lie, and which never return. It is
 * learnt piece by piece, and only for code that has no CFI. */
#pragma once

#include "worker/rules/x86-instruction.h"

/* Borrows `file`. Cheap: it reads nothing yet. */
struct survey *survey_new(struct elf_file *file);
void survey_free(struct survey *survey);
DEFINE_SCOPED(survey, survey_free)

struct elf_file *survey_file(const struct survey *survey);

/* From the last known start of a function at or before `address`, until the next. Other functions
 * may lie between. Where no start is known, each is as far as the survey looked, and it is false.
 */
bool survey_bounds(struct survey *survey, uint64_t address, uint64_t *start, uint64_t *end);

/* False when `call` is known never to return: what follows it then belongs to some other frame. */
bool survey_call_returns(struct survey *survey, const struct instruction *call);
