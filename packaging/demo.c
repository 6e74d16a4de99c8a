/* The program that quickstart profiles by default. It generates a web server's log, and finds the
 * most requested page. Like the C library, it is built optimised and without frame pointers. */
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LINE_COUNT 200000
#define PAGE_COUNT 5000
#define ROUNDS 10

struct request {
    char line[64];
    char page[32];
};

static void write_log(struct request *requests)
{
    for (int i = 0; i < LINE_COUNT; i++)
        snprintf(requests[i].line, sizeof requests[i].line, "GET /%ld.html %.3f",
                 random() % PAGE_COUNT, (double)random() / RAND_MAX);
}

static void parse_log(struct request *requests)
{
    for (int i = 0; i < LINE_COUNT; i++)
        sscanf(requests[i].line, "GET %31s", requests[i].page);
}

static const char *find_most_wanted(struct request *requests)
{
    static int counts[LINE_COUNT];
    int best = 0;
    memset(counts, 0, sizeof counts);
    if (!hcreate(2 * PAGE_COUNT))
        return "unknown";
    for (int i = 0; i < LINE_COUNT; i++) {
        int *count = hsearch((ENTRY){requests[i].page, &counts[i]}, ENTER)->data;
        if (++*count > counts[best])
            best = (int)(count - counts);
    }
    hdestroy();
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
