#include "client/output/json/tree-json.h"

#include <inttypes.h>

#include "client/output/json/document.h"

static void write_pruned(FILE *file, const struct tree_row *row)
{
    if (row->pruned_children)
        fprintf(file, ",\"pruned_ns\":%" PRId64, row->pruned_ns);
}

void tree_json_print(FILE *file, const struct view *view, const char *origin, bool inverted,
                     struct tree_limits limits)
{
    scoped(tree) tree = tree_new(view, inverted);
    scoped(tree_walk) walk = tree_walk_new(tree, limits);
    struct document *document = document_begin(file, view, origin);
    write_pruned(file, tree_walk_top(walk));
    fputs(",\n\"roots\":[", file);

    uint32_t open_nodes = 0;
    for (struct tree_row row; tree_walk_next(walk, &row); open_nodes++) {
        bool follows_sibling = open_nodes > row.depth;
        for (; open_nodes > row.depth; open_nodes--)
            fputs_unlocked("]}", file);
        fputs_unlocked(follows_sibling ? ",\n{" : "\n{", file);
        document_write_function(document, row.function, row.self_ns, row.total_ns, row.off_cpu_ns);
        document_write_colour(document, row.colour);
        write_pruned(file, &row);
        fputs_unlocked(",\"children\":[", file);
    }
    for (; open_nodes; open_nodes--)
        fputs("]}", file);
    fputc(']', file);
    document_end(document);
}
