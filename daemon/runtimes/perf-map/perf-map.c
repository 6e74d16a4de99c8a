#include "daemon/runtimes/perf-map/perf-map.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#include "common/search.h"

/* No real function is this large. The limit also bounds the addresses that one line can cover. */
#define CODE_MAX_BYTES (64u << 20)
/* Bounds the work of one call, because every line of a malicious map can cover every address. */
#define MATCHES_PER_CALL_MAX 100000
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct line {
    const char *at;
    const char *end;
};

static bool skip_blanks(struct line *line)
{
    const char *start = line->at;
    while (line->at < line->end && (*line->at == ' ' || *line->at == '\t'))
        line->at++;
    return line->at > start;
}

static void skip_prefix(struct line *line, const char *prefix)
{
    size_t length = strlen(prefix);
    if ((size_t)(line->end - line->at) >= length && memcmp(line->at, prefix, length) == 0)
        line->at += length;
}

/* Consumes a hexadecimal number and the blanks after it. Returns false if either is missing. */
static bool parse_hex(struct line *line, uint64_t *number)
{
    skip_prefix(line, "0x");
    const char *start = line->at;
    for (*number = 0; line->at < line->end && g_ascii_isxdigit(*line->at); line->at++)
        *number = *number << 4 | ((*line->at & 15) + (*line->at > '9' ? 9 : 0));
    return line->at > start && line->at - start <= 16 && skip_blanks(line);
}

/* Returns how many matches the line covers. */
static size_t scan_line(struct line line, uint64_t line_end, struct perf_map_match *matches,
                        size_t count)
{
    skip_prefix(&line, BYTE_ORDER_MARK);
    skip_blanks(&line);
    while (line.end > line.at && g_ascii_isspace(line.end[-1]))
        line.end--;
    uint64_t start;
    uint64_t size;
    if (!parse_hex(&line, &start) || !parse_hex(&line, &size) || size > CODE_MAX_BYTES)
        return 0;

    size_t first = LOWER_BOUND(at, count, matches[at].address < start);
    size_t i = first;
    for (; i < count && matches[i].address - start < size; i++) {
        g_free(matches[i].name);
        matches[i].name = g_strndup(line.at, MIN(line.end - line.at, PERF_MAP_NAME_MAX_BYTES));
        matches[i].start = start;
        matches[i].size = size;
        matches[i].line_count++;
        matches[i].line_end = line_end;
    }
    return i - first;
}

size_t perf_map_scan(const char *text, size_t size, uint64_t position,
                     struct perf_map_match *matches, size_t count)
{
    size_t done = 0;
    const char *end;
    size_t named = 0;
    while (named < MATCHES_PER_CALL_MAX && (end = memchr(text + done, '\n', size - done))) {
        struct line line = {text + done, end};
        done = end + 1 - text;
        named += scan_line(line, position + done, matches, count);
    }
    return done;
}
