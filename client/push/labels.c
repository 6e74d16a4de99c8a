#include "client/push/labels.h"

#include "client/present/escape.h"
#include "common/error.h"

/* The user may not set these labels. "thread", "pid" and "tid" are labels of pprof samples. The
 * stores also reserve names that start with "__". */
static const char *const own_names[] = {"unit", "process", "thread", "pid", "tid", NULL};

static bool check_label(const char *setting, GHashTable *names, GError **error)
{
    size_t length = strspn(setting, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");
    if (strlen(setting) > LABEL_MAX_BYTES)
        return error_set(error, ERROR_USAGE, "a --label is over %d bytes: shorten it",
                         LABEL_MAX_BYTES);
    if (!length || g_ascii_isdigit(*setting) || setting[length] != '=' || !setting[length + 1])
        return error_set(error, ERROR_USAGE,
                         "'%s' is not a label: give NAME=VALUE, with a name like data_centre",
                         setting);
    g_autofree char *name = g_strndup(setting, length);
    if (g_str_has_prefix(name, "__") || g_strv_contains(own_names, name))
        return error_set(error, ERROR_USAGE, "the label %s is reserved: choose another name", name);
    return g_hash_table_add(names, g_strdup(name)) ||
           error_set(error, ERROR_USAGE, "the label %s is given twice: keep one", name);
}

bool labels_check(char *const *settings, GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (size_t i = 0; settings && settings[i]; i++) {
        if (i == LABELS_MAX)
            return error_set(error, ERROR_USAGE, "give at most %d of --label", LABELS_MAX);
        if (!check_label(settings[i], names, error))
            return false;
    }
    return true;
}

static void set_label(GTree *labels, const char *name, const char *value)
{
    char *safe = escape_for_terminal(*value ? value : "[unknown]");
    if (strlen(safe) > LABEL_MAX_BYTES)
        *g_utf8_find_prev_char(safe, safe + LABEL_MAX_BYTES + 1) = '\0';
    g_tree_replace(labels, g_strdup(name), safe);
}

static int compare_names(const void *left, const void *right, void *)
{
    return strcmp(left, right);
}

GTree *labels_new(const char *host, const struct dictionary *dictionary,
                  const struct series_key *key, char *const *settings)
{
    GTree *labels = g_tree_new_full(compare_names, NULL, g_free, g_free);
    /* Grafana finds CPU profiles by this name. */
    set_label(labels, "__name__", "process_cpu");
    set_label(labels, "host", host);
    set_label(labels, "process", dictionary_string(dictionary, key->process));
    set_label(labels, "service_name", dictionary_string(dictionary, key->service));
    if (key->unit)
        set_label(labels, "unit", dictionary_string(dictionary, key->unit));
    if (key->container)
        set_label(labels, "container", dictionary_string(dictionary, key->container));

    for (; settings && *settings; settings++) {
        g_auto(GStrv) parts = g_strsplit(*settings, "=", 2);
        set_label(labels, parts[0], parts[1]);
    }
    return labels;
}

char *labels_join(GTree *labels)
{
    GString *text = g_string_new(NULL);
    for (GTreeNode *node = g_tree_node_first(labels); node; node = g_tree_node_next(node))
        g_string_append_printf(text, "\n%s=%s", (char *)g_tree_node_key(node),
                               (char *)g_tree_node_value(node));
    return g_string_free(text, FALSE);
}
