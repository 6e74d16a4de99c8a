#include "client/cli/history-progress.h"

#include "client/cli/progress.h"
#include "client/output/text/terminal.h"
#include "client/present/format.h"
#include "common/clock.h"

#define QUIET_NS NS_PER_S
#define BAR_CELLS 24
/* Before this part has been read, the time so far says little about the rest. */
#define FORECAST_MIN_PART 0.02

struct bar {
    struct progress *progress;
    int64_t started_ns;
};

static void draw(void *context, double part_read)
{
    const struct bar *bar = context;
    int64_t taken_ns = clock_boot_ns() - bar->started_ns;
    if (taken_ns < QUIET_NS)
        return;
    const char *full = terminal_of(stderr).unicode ? "█" : "#";
    g_autoptr(GString) text = g_string_new("Reading history [");
    for (int cell = 0; cell < BAR_CELLS; cell++)
        g_string_append(text, cell < (int)(part_read * BAR_CELLS) ? full : " ");
    g_string_append_printf(text, "] %2d%%", (int)(part_read * 100));
    if (part_read >= FORECAST_MIN_PART) {
        int64_t left_s = (int64_t)((double)taken_ns * (1 - part_read) / part_read) / NS_PER_S + 1;
        if (left_s < 60)
            g_string_append_printf(text, ", about %d s left", (int)left_s);
        else
            g_string_append_printf(text, ", about %s left",
                                   format_duration(left_s * NS_PER_S).text);
    }
    progress_draw(bar->progress, text->str);
}

void history_progress_fetch(const struct options *options, struct history_job *jobs, size_t count)
{
    struct bar bar = {options->progress, clock_boot_ns()};
    history_fetch_all(options->socket, jobs, count, (struct history_listener){draw, &bar});
    progress_erase(options->progress);
}
