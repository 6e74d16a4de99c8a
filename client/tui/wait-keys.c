#include "client/tui/wait-keys.h"

/* Returns false, and says why, if there are no waits to show. */
static bool turn_on(struct explorer *explorer)
{
    const struct profile *profile = explorer->data.samples;
    bool is_history = explorer->choices.window.is_history;
    if (!is_history && !profile->wall) {
        explorer_show_message(
            explorer, profile->stalls ? "This file's waits were not read: start top with --wall."
                                      : "This profile has no waits: take it with --wall.");
        return false;
    }
    struct choices *choices = explorer_change_choices(explorer);
    choices->hides_waits = false;
    choices->filters->wall = is_history && !explorer->data.given->wall;
    return true;
}

static void turn_off(struct explorer *explorer)
{
    struct choices *choices = explorer_change_choices(explorer);
    choices->hides_waits = true;
    choices->filters->wall = false;
}

bool wait_keys_handle(struct explorer *explorer, int key)
{
    if (key == 'W' && explorer_has_waits(explorer))
        turn_off(explorer);
    else if (key == 'W')
        turn_on(explorer);
    else
        return false;
    return true;
}
