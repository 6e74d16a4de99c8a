#include "client/tui/navigation.h"

#include "client/tui/tree-rows.h"

/* Limits the nodes that one key press opens, because opening each node rebuilds all rows. */
#define OPENED_AT_ONCE_MAX 256

static int cursor_index(const struct explorer *explorer)
{
    return explorer->cursors[explorer->pane].index;
}

/* Moves to the heaviest child, if one is shown. Children are sorted, so it is the next row. */
static bool move_to_child(struct explorer *explorer)
{
    int next = cursor_index(explorer) + 1;
    if (next >= (int)explorer->rows->len || (int)explorer_row(explorer, next)->parent != next)
        return false;
    explorer_move_to(explorer, next, 1);
    return true;
}

static bool move_to_parent(struct explorer *explorer)
{
    const struct row *row = explorer_current(explorer);
    if (!row || !row->parent)
        return false;
    explorer_move_to(explorer, (int)row->parent - 1, 1);
    return true;
}

void navigation_vertically(struct explorer *explorer, int lines)
{
    if (explorer->pane != PANE_FLAME) {
        explorer_move_to(explorer, cursor_index(explorer) + lines, lines < 0 ? -1 : 1);
        return;
    }
    for (int i = 0; i < ABS(lines); i++)
        if (!(lines < 0 ? move_to_child(explorer) : move_to_parent(explorer)))
            return;
}

void navigation_set_open(struct explorer *explorer, bool is_open)
{
    uint64_t key = explorer_current(explorer)->key;
    tree_rows_set_open(explorer, key, is_open);
    explorer->cursors[explorer->pane].key = key;
    explorer->rows_are_stale = true;
}

static void move_to_neighbour(struct explorer *explorer, int depth, int direction)
{
    for (int i = cursor_index(explorer) + direction; i >= 0 && i < (int)explorer->rows->len;
         i += direction) {
        if (explorer_row(explorer, i)->depth == depth) {
            explorer_move_to(explorer, i, 1);
            return;
        }
    }
}

void navigation_sideways(struct explorer *explorer, int direction)
{
    const struct row *row = explorer_current(explorer);
    if (!row)
        return;
    if (explorer->pane == PANE_FLAME)
        move_to_neighbour(explorer, row->depth, direction);
    else if (row->has_children && row->is_open != (direction > 0))
        navigation_set_open(explorer, direction > 0);
    else if (direction > 0)
        move_to_child(explorer);
    else
        move_to_parent(explorer);
}

static bool move_to_exact_match(struct explorer *explorer)
{
    for (int i = 0; i < (int)explorer->rows->len; i++) {
        const struct row *row = explorer_row(explorer, i);
        if (row->kind == ROW_ITEM && g_strcmp0(row->text, explorer->search->str) == 0) {
            explorer_move_to(explorer, i, 1);
            return true;
        }
    }
    return false;
}

void navigation_to_match(struct explorer *explorer, int direction)
{
    if (!direction && move_to_exact_match(explorer))
        return;
    int count = (int)explorer->rows->len;
    int index = direction ? cursor_index(explorer) : -1;
    for (int i = 0; i < count; i++) {
        index = (index + (direction ?: 1) + count) % count;
        const struct row *row = explorer_row(explorer, index);
        if (row->kind == ROW_ITEM && explorer_matches(explorer, row->text)) {
            explorer_move_to(explorer, index, 1);
            return;
        }
    }
    if (explorer->search->len)
        explorer_show_message(explorer, "Nothing in this pane matches '%s'.",
                              explorer->search->str);
    else
        explorer_show_message(explorer, "Search with / first.");
}

static bool is_hotter(const struct explorer *explorer, int index, int other)
{
    int64_t total_ns = explorer_row(explorer, index)->total_ns;
    int64_t other_ns = explorer_row(explorer, other)->total_ns;
    return total_ns > other_ns || (total_ns == other_ns && index < other);
}

void navigation_to_next_hottest(struct explorer *explorer)
{
    int hottest = 0;
    int next = -1;
    for (int i = 0; i < (int)explorer->rows->len; i++) {
        if (is_hotter(explorer, i, hottest))
            hottest = i;
        if (explorer_row(explorer, i)->total_ns && is_hotter(explorer, cursor_index(explorer), i) &&
            (next < 0 || is_hotter(explorer, i, next)))
            next = i;
    }
    explorer_move_to(explorer, next < 0 ? hottest : next, 1);
}

void navigation_along_heaviest_path(struct explorer *explorer)
{
    for (int opened = 0; opened < OPENED_AT_ONCE_MAX;) {
        const struct row *row = explorer_current(explorer);
        if (!row || !row->has_children || explorer->pane == PANE_STALL ||
            row->self_ns > row->total_ns / 2)
            return;
        if (explorer->pane == PANE_TREE && !row->is_open) {
            navigation_set_open(explorer, true);
            explorer_update(explorer, NULL);
            opened++;
        }
        if (!move_to_child(explorer))
            return;
    }
}

void navigation_zoom(struct explorer *explorer)
{
    const struct row *row = explorer_current(explorer);
    GArray *zoom = explorer->zoom;
    g_array_set_size(zoom, (int)zoom->len == row->depth + 1 ? 0 : row->depth + 1);
    explorer->cursors[PANE_FLAME].key = row->key;
    explorer->rows_are_stale = true;
    for (guint i = zoom->len; i > 0; i--) {
        g_array_index(zoom, uint64_t, i - 1) = row->key;
        row = explorer_row(explorer, MAX((int)row->parent - 1, 0));
    }
}
