#include "client/analysis/ranking.h"

#include "common/compare.h"

static void *own(struct ranking *ranking, void *memory)
{
    g_ptr_array_add(ranking->owned, memory);
    return memory;
}

/* Returns the function's module or file, and sets *key to text that only that one has. A relative
 * path may mean another file in another module. */
static struct function describe(struct ranking *ranking, const struct function *function,
                                enum function_rows rows, char **key)
{
    struct function row = {.module = function_shown_module(function), .kind = function->kind};
    bool is_absolute =
        rows == ROWS_OF_FILES && function->file && g_path_is_absolute(function->file);
    if (!*function->module)
        row.name = function->name;
    else if (rows == ROWS_OF_MODULES)
        row.name = row.module;
    else if (is_absolute)
        row.name = row.file = own(ranking, g_canonicalize_filename(function->file, NULL));
    else
        row.name = (row.file = function->file) ?: "[no source file]";
    *key = g_strdup_printf("%zu %s%s", strlen(row.name), row.name, is_absolute ? "" : row.module);
    return row;
}

static void add_merged(struct ranking *ranking, const struct view *view)
{
    g_autoptr(GArray) functions = functions_rank(view);
    g_autofree uint32_t *row_of_function = g_new0(uint32_t, (size_t)view_function_count(view) + 1);
    g_autoptr(GHashTable) numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) described = g_ptr_array_new();
    for (guint i = 0; i < functions->len; i++) {
        uint32_t id = g_array_index(functions, struct function_time, i).function;
        g_autofree char *key = NULL;
        struct function row = describe(ranking, view_function(view, id), view->filters->rows, &key);
        uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, key));
        if (!number) {
            g_ptr_array_add(described, own(ranking, g_memdup2(&row, sizeof row)));
            number = described->len;
            g_hash_table_insert(numbers, g_steal_pointer(&key), GUINT_TO_POINTER(number));
        }
        struct function *first = described->pdata[number - 1];
        if (strcmp(first->module, row.module) != 0)
            first->module = "";
        row_of_function[id] = number;
    }
    g_autofree struct function_time *times = functions_sum(view, row_of_function, described->len);
    for (guint i = 0; i < described->len; i++)
        g_array_append_vals(ranking->rows, &(struct ranked_row){described->pdata[i], times[i + 1]},
                            1);
}

static void add_functions(struct ranking *ranking, const struct view *view)
{
    g_autoptr(GArray) functions = functions_rank(view);
    for (guint i = 0; i < functions->len; i++) {
        struct function_time time = g_array_index(functions, struct function_time, i);
        g_array_append_vals(ranking->rows,
                            &(struct ranked_row){view_function(view, time.function), time}, 1);
    }
}

static int compare_rows(const void *left, const void *right, void *ranking)
{
    const struct ranked_row *first = left;
    const struct ranked_row *second = right;
    int by_self = ORDER(second->time.self_ns, first->time.self_ns);
    int by_total = ORDER(second->time.total_ns, first->time.total_ns);
    int by_time = ((struct ranking *)ranking)->by_total ? by_total ?: by_self : by_self ?: by_total;
    return by_time ?: function_compare(first->function, second->function);
}

struct ranking *ranking_new(const struct view *view)
{
    struct ranking *ranking = g_new(struct ranking, 1);
    *ranking = (struct ranking){
        .rows = g_array_new(FALSE, FALSE, sizeof(struct ranked_row)),
        .by_total = view->filters->sorts_by_total,
        .whole_ns = view_path(view, 0)->total_ns,
        .owned = g_ptr_array_new_with_free_func(g_free),
    };
    (view->filters->rows == ROWS_OF_FUNCTIONS ? add_functions : add_merged)(ranking, view);
    g_array_sort_with_data(ranking->rows, compare_rows, ranking);
    return ranking;
}

void ranking_free(struct ranking *ranking)
{
    if (!ranking)
        return;
    g_array_unref(ranking->rows);
    g_ptr_array_unref(ranking->owned);
    g_free(ranking);
}

guint ranking_count_above(const struct ranking *ranking, double min_percent)
{
    double min_ns = (double)ranking->whole_ns * min_percent / 100;
    guint count = 0;
    for (; count < ranking->rows->len; count++) {
        const struct function_time *time =
            &g_array_index(ranking->rows, struct ranked_row, count).time;
        if ((double)(ranking->by_total ? time->total_ns : time->self_ns) < min_ns)
            break;
    }
    return count;
}
