#include "client/cli/progress.h"

#include <glib.h>
#include <sys/ioctl.h>

#include "client/output/text/terminal.h"

#define ERASE_REST "\033[K"
#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
/* Moves the cursor down, scrolling if necessary, and up again. The cursor is then above the bottom
 * row. */
#define MAKE_ROOM "\033D\033[A"
#define SCROLL_ROWS_UP_TO "\033[1;%dr"
#define SCROLL_ALL_ROWS "\033[r"
#define GO_TO_ROW "\033[%d;1H"

#define SHARED_MIN_ROWS 3

struct progress {
    bool interactive;
    bool shared;
    bool drawn;
    int own_row; /* the reserved row, or 0 when drawing on the cursor's row */
};

struct progress *progress_new(bool shared)
{
    struct progress *progress = g_new(struct progress, 1);
    *progress = (struct progress){.interactive = terminal_of(stderr).interactive, .shared = shared};
    return progress;
}

void progress_free(struct progress *progress)
{
    if (!progress)
        return;
    progress_erase(progress);
    g_free(progress);
}

bool progress_is_shown(const struct progress *progress)
{
    return progress->interactive;
}

static bool is_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

static int bottom_row(void)
{
    struct winsize size;
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) < 0 || size.ws_row < SHARED_MIN_ROWS)
        return 0;
    return size.ws_row;
}

/* Cuts the text to the terminal's width, because a wrapped line cannot be erased. It leaves room
 * for the "^C" that the terminal echoes. */
static char *cut_to_fit(const char *text)
{
    char *line = g_strdup(text);
    int columns = terminal_of(stderr).columns;
    while (columns && *line && terminal_width(line) + terminal_width("^C") >= columns)
        *g_utf8_prev_char(line + strlen(line)) = '\0';
    return line;
}

void progress_draw(struct progress *progress, const char *text)
{
    if (!progress->interactive || is_in_background()) {
        progress_erase(progress);
        return;
    }
    g_autofree char *line = cut_to_fit(text);
    int row = progress->shared ? bottom_row() : 0;
    if (row)
        fprintf(stderr, "%s" SAVE_CURSOR SCROLL_ROWS_UP_TO GO_TO_ROW "%s" ERASE_REST RESTORE_CURSOR,
                row == progress->own_row ? "" : MAKE_ROOM, row - 1, row, line);
    else
        fprintf(stderr, "\r%s" ERASE_REST, line);
    progress->drawn = true;
    progress->own_row = row;
}

void progress_erase(struct progress *progress)
{
    if (progress->own_row)
        fprintf(stderr, SAVE_CURSOR SCROLL_ALL_ROWS GO_TO_ROW ERASE_REST RESTORE_CURSOR,
                progress->own_row);
    else if (progress->drawn)
        fputs("\r" ERASE_REST, stderr);
    progress->drawn = false;
    progress->own_row = 0;
}
