/* What quickstart profiles by default: it makes up a web server's log, and finds the most wanted
 * page. It is built optimised and without frame pointers, as is the C library that it calls. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LINE_COUNT 200000
#define PAGE_COUNT 5000
#define ROUNDS 8

struct request {
    char line[64];
    char page[32];
};

static void write_log(struct request *requests)
{
    for (int i = 0; i < LINE_COUNT; i++)
        snprintf(requests[i].line, sizeof requests[i].line, "GET /articles/%ld %.3f",
                 random() % PAGE_COUNT, (double)random() / RAND_MAX);
}

static void parse_log(struct request *requests)
{
    for (int i = 0; i < LINE_COUNT; i++)
        sscanf(requests[i].line, "GET %31s", requests[i].page);
}

static int compare_pages(const void *left, const void *right)
{
    return strcmp(((const struct request *)left)->page, ((const struct request *)right)->page);
}

static const char *find_most_wanted(struct request *requests)
{
    qsort(requests, LINE_COUNT, sizeof *requests, compare_pages);
    int best = 0, best_count = 0;
    for (int first = 0, next = 1; next <= LINE_COUNT; next++) {
        if (next < LINE_COUNT && compare_pages(&requests[first], &requests[next]) == 0)
            continue;
        if (next - first > best_count) {
            best = first;
            best_count = next - first;
        }
        first = next;
    }
    return requests[best].page;
}

int main(void)
{
    static struct request requests[LINE_COUNT];
    const char *page = NULL;
    for (int round = 0; round < ROUNDS; round++) {
        write_log(requests);
        parse_log(requests);
        page = find_most_wanted(requests);
    }
    printf("The most wanted page is %s.\n", page);
    return 0;
}
