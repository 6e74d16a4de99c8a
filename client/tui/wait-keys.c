#include "client/tui/wait-keys.h"

#include "client/analysis/tree.h"
#include "client/tui/tree-rows.h"
#include "client/tui/wait-rows.h"

/* Returns false, and says why, if there are no waits to show. */
static bool turn_on(struct explorer *explorer)
{
    if (explorer_has_waits(explorer))
        return true;
    if (!explorer->choices.window.is_history) {
        explorer_show_message(explorer,
                              explorer->data.samples->stalls
                                  ? "This file's waits were not read: start top with --wall."
                                  : "This profile has no waits: take it with --wall.");
        return false;
    }
    choices_show_waits(explorer_change_choices(explorer), false);
    return true;
}

static void toggle_waits(struct explorer *explorer)
{
    if (!explorer_has_waits(explorer))
        turn_on(explorer);
    else if (explorer->choices.window.is_history)
        choices_hide_waits(explorer_change_choices(explorer));
    else
        explorer_show_message(explorer, "A file's waits stay on: H on [off-cpu] hides them.");
}

static void toggle_idle(struct explorer *explorer)
{
    bool with_idle = !explorer_has_waits(explorer) || explorer->filters->no_idle;
    if (explorer->choices.window.is_history || turn_on(explorer))
        choices_show_waits(explorer_change_choices(explorer), with_idle);
}

static void toggle_reason(struct explorer *explorer)
{
    const struct wait_place *place = wait_rows_current(explorer);
    if (explorer->choices.filters->reasons) {
        explorer_change_choices(explorer)->filters->reasons = 0;
    } else if (!place) {
        explorer_show_message(explorer, "R keeps the reason of a row in the waits pane: press 6.");
    } else if (explorer->filters->reasons == 1U << place->reason) {
        explorer_show_message(explorer, "--reason was given: start top without it to see all.");
    } else {
        struct choices *choices = explorer_change_choices(explorer);
        choices_show_waits(choices, choices->shows_idle);
        choices->filters->reasons = 1U << place->reason;
    }
}

static void choose(struct explorer *explorer, const struct view *view, const struct stall *stall)
{
    explorer_change_choices(explorer);
    explorer_choose_stall(explorer, view, stall);
    explorer_show_pane(explorer, PANE_STALL);
    explorer->cursors[PANE_STALL] = (struct cursor){0};
}

void wait_keys_choose_stall(struct explorer *explorer, const struct stall *stall)
{
    choose(explorer, explorer->span_waits->view, stall);
}

static void choose_longest_of_place(struct explorer *explorer, const struct wait_place *place)
{
    if (place->longest.thread)
        choose(explorer, explorer->view, &place->longest);
    else
        explorer_show_message(explorer, "These waits were too short to be timed one by one.");
}

/* Chooses the longest stall in the range that the panes show. */
static void choose_first(struct explorer *explorer)
{
    const struct view *view = explorer->view;
    g_autoptr(GArray) longest = stalls_find(view, 1);
    if (longest->len)
        choose(explorer, view, (const struct stall *)longest->data);
    else
        explorer_show_message(explorer, "No stall in this range: - zooms out.");
}

static void choose_next(struct explorer *explorer, int direction)
{
    const struct span_waits *waits = explorer->span_waits;
    const struct stall_choice *chosen = &explorer->stall;
    int index = span_waits_find(waits, chosen->tid, chosen->range);
    if (index < 0) {
        choose_first(explorer);
    } else if (index + direction < 0) {
        explorer_show_message(explorer, "This is the longest stall.");
    } else if (index + direction == (int)waits->stalls->len) {
        explorer_show_message(explorer, "This is the last of the longest stalls.");
    } else {
        wait_keys_choose_stall(explorer,
                               &g_array_index(waits->stalls, struct stall, index + direction));
    }
}

static void go_to_stall(struct explorer *explorer, int direction)
{
    const struct wait_place *place = wait_rows_current(explorer);
    if (place && direction < 0)
        choose_longest_of_place(explorer, place);
    else if (!explorer_has_waits(explorer) && turn_on(explorer))
        explorer_show_message(explorer, "Waits are on now: l goes to the longest stall.");
    else if (explorer->span_waits && explorer->span_waits->view->profile->wall)
        choose_next(explorer, direction);
    else if (explorer_has_waits(explorer))
        explorer_show_message(explorer, "The waits have not been read yet.");
}

void wait_keys_show_stacks(struct explorer *explorer)
{
    const struct view *view = explorer->view;
    const struct wait_place *place = wait_rows_current(explorer);
    uint32_t path = view_stack(view, place->stack)->path;
    explorer_show_pane(explorer, PANE_TREE);
    explorer->is_inverted = false;
    tree_rows_reveal(explorer, path);
    explorer->cursors[PANE_TREE].key =
        tree_rows_reveal(explorer, tree_path_to_function(view, path, place->function));
}

bool wait_keys_handle(struct explorer *explorer, int key)
{
    if (key == 'W') {
        toggle_waits(explorer);
    } else if (key == 'I') {
        toggle_idle(explorer);
    } else if (key == 'R') {
        toggle_reason(explorer);
    } else if (key == 'l' || key == 'L') {
        go_to_stall(explorer, key == 'l' ? 1 : -1);
    } else if (key == '1' + PANE_WAITS) {
        if (turn_on(explorer))
            explorer_show_pane(explorer, PANE_WAITS);
    } else {
        return false;
    }
    return true;
}
