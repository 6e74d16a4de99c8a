/* Finds what a misspelt word was meant to be: a verb, a flag, a process or a function. */
#pragma once

#include <limits.h>

#define WORD_FAR UINT_MAX
/* Longer words are never near, which bounds the cost of a comparison. */
#define WORD_MAX_BYTES 128

/*
 * Returns a number that is lower for a likelier slip, or WORD_FAR. It counts the letters that were
 * added, dropped, changed or swapped with a neighbour, in any case. A word of 3 to 5 letters may
 * have one such edit, of up to 8 two, and a longer one three. A word is also near, but less so, if
 * one of the two starts with the other, and they share at least 3 letters.
 */
unsigned word_distance(const char *typed, const char *word);

/* Returns the nearest of `words`, which ends with NULL, or NULL if none is near. Of equally near
 * words, the first wins. */
const char *nearest_word(const char *typed, const char *const *words);
