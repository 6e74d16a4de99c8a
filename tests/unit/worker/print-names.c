/*
 * print-names FILE [DEBUG_FILE...] resolves the hexadecimal addresses on its input, for the tests
 * in tests/integration. It prints a line of tab-separated fields for each frame, and an empty line
 * after each address. Each DEBUG_FILE is a candidate for whatever the reader asks for.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "worker/names/name-reader.h"

static int open_candidate(void *context, enum debug_file_kind kind, const char *name,
                          unsigned index)
{
    (void)kind;
    (void)name;
    char **paths = context;
    if (index >= g_strv_length(paths))
        return -1;
    return open(paths[index], O_RDONLY | O_CLOEXEC);
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static void print_frame(const struct read_frame *frame)
{
    printf("%s\t%s\t%s\t%" PRIu32 "\t%" PRIu32 "\t%" PRIu64 "\t%" PRIu32 "\t%d\t%s\n",
           or_empty(frame->name), or_empty(frame->file), or_empty(frame->function_file),
           frame->line, frame->function_line, frame->address, frame->size, frame->debug_info,
           or_empty(frame->signature));
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    g_autoptr(GError) error = NULL;
    scoped(elf_file) file = elf_file_open(open(argv[1], O_RDONLY | O_CLOEXEC), &error);
    if (!file) {
        (void)fprintf(stderr, "%s: %s\n", argv[1], error->message);
        return 1;
    }

    scoped(name_reader) reader =
        name_reader_new(file, (struct dwarf_policy){true, 96u << 20}, open_candidate, argv + 2);
    for (char line[32]; fgets(line, sizeof(line), stdin);) {
        uint64_t offset;
        if (!elf_file_offset(file, strtoull(line, NULL, 16), &offset))
            offset = UINT64_MAX;
        size_t count;
        const struct read_frame *frames = name_reader_read(reader, offset, &count);
        for (size_t i = 0; i < count; i++)
            print_frame(&frames[i]);
        putchar('\n');
    }
    return 0;
}
