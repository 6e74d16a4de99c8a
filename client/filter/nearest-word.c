#include "client/filter/nearest-word.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#define MAX_EDITS 3u
#define MIN_SHARED_START 3

static bool same(char left, char right)
{
    return g_ascii_tolower(left) == g_ascii_tolower(right);
}

/* The "optimal string alignment" distance. Only the last three rows of its table are kept. */
static unsigned count_edits(const char *typed, size_t length, const char *word, size_t word_length)
{
    unsigned rows[3][WORD_MAX_BYTES + 1];
    for (size_t j = 0; j <= word_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= length; i++) {
        unsigned *row = rows[i % 3];
        const unsigned *above = rows[(i - 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= word_length; j++) {
            unsigned changed = above[j - 1] + !same(typed[i - 1], word[j - 1]);
            row[j] = MIN(changed, MIN(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && same(typed[i - 1], word[j - 2]) &&
                same(typed[i - 2], word[j - 1]))
                row[j] = MIN(row[j], rows[(i - 2) % 3][j - 2] + 1);
        }
    }
    return rows[length % 3][word_length];
}

unsigned word_distance(const char *typed, const char *word)
{
    size_t length = strnlen(typed, WORD_MAX_BYTES + 1);
    size_t word_length = strnlen(word, WORD_MAX_BYTES + 1);
    size_t shorter = MIN(length, word_length);
    size_t longer = MAX(length, word_length);
    if (!shorter || longer > WORD_MAX_BYTES)
        return WORD_FAR;
    unsigned allowed = MIN(longer / 3, MAX_EDITS);
    if (longer - shorter <= allowed) {
        unsigned edits = count_edits(typed, length, word, word_length);
        if (edits <= allowed)
            return edits;
    }
    bool shares_start =
        shorter >= MIN_SHARED_START && g_ascii_strncasecmp(typed, word, shorter) == 0;
    return shares_start ? MAX_EDITS + longer - shorter : WORD_FAR;
}

const char *nearest_word(const char *typed, const char *const *words)
{
    const char *nearest = NULL;
    for (unsigned least = WORD_FAR; *words; words++) {
        unsigned distance = word_distance(typed, *words);
        if (distance < least) {
            least = distance;
            nearest = *words;
        }
    }
    return nearest;
}
