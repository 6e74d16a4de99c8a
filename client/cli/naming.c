#include "client/cli/naming.h"

#include "client/analysis/nameless-code.h"
#include "client/cli/command.h"
#include "client/present/escape.h"
#include "client/present/format.h"

#define ADVICE_MIN_PERCENT 10
#define ADVICE_MIN_SAMPLES 20
#define MODULES_LISTED_MAX 3

struct distribution {
    const char *id; /* as in os-release(5) */
    const char *install;
    const char *server; /* NULL if it has none */
};

/* A distribution comes before those that it says it is like. */
static const struct distribution distributions[] = {
    {"ubuntu", "install the -dbgsym packages that `find-dbgsym-packages FILE` lists",
     "https://debuginfod.ubuntu.com"},
    {"debian", "install the -dbgsym packages that `find-dbgsym-packages FILE` lists",
     "https://debuginfod.debian.net"},
    {"centos", "run `dnf debuginfo-install FILE`", "https://debuginfod.centos.org"},
    {"rhel", "run `dnf debuginfo-install FILE`", NULL},
    {"fedora", "run `dnf debuginfo-install FILE`", "https://debuginfod.fedoraproject.org"},
    {"opensuse", "install the -debuginfo packages with zypper", "https://debuginfod.opensuse.org"},
    {"suse", "install the -debuginfo packages with zypper", NULL},
    {"arch", "install the -debug packages", "https://debuginfod.archlinux.org"},
    {"alpine", "install the -dbg packages with apk", NULL},
};

static void warn(void *progress, const char *text)
{
    progress_erase(progress);
    command_warn("%s", text);
}

static void note(void *progress, const char *text)
{
    progress_erase(progress);
    command_note("%s", text);
}

static void show_progress(void *progress, const char *text)
{
    g_autofree char *safe = text ? escape_for_terminal(text) : NULL;
    if (text)
        progress_draw(progress, safe);
    else
        progress_erase(progress);
}

struct namer_listener naming_listener(struct progress *progress)
{
    return (struct namer_listener){warn, note, show_progress, progress};
}

/* A derivative has its parent's tools, but builds its own packages. */
static struct distribution find_distribution(void)
{
    g_autofree char *id = g_get_os_info(G_OS_INFO_KEY_ID);
    g_autofree char *like = g_get_os_info("ID_LIKE");
    g_auto(GStrv) parents = g_strsplit(like ?: "", " ", -1);
    for (size_t i = 0; id && i < G_N_ELEMENTS(distributions); i++)
        if (g_str_has_prefix(id, distributions[i].id))
            return distributions[i];
    for (size_t i = 0; i < G_N_ELEMENTS(distributions); i++)
        if (g_strv_contains((const char *const *)parents, distributions[i].id))
            return (struct distribution){.install = distributions[i].install};
    return (struct distribution){.install = "install the debug packages"};
}

static bool is_packaged(const char *path)
{
    return (g_str_has_prefix(path, "/usr/") && !g_str_has_prefix(path, "/usr/local/")) ||
           g_str_has_prefix(path, "/lib") || g_str_has_prefix(path, "/bin/") ||
           g_str_has_prefix(path, "/sbin/");
}

static void append_packages(GString *line, const char *path, bool has_servers)
{
    struct distribution distribution = find_distribution();
    g_autoptr(GString) install = g_string_new(distribution.install);
    /* A program chooses its path, and the user may paste this into a shell. */
    bool is_plain = !path[strspn(path, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "/._+-")];
    if (is_plain)
        g_string_replace(install, "FILE", path, 0);
    g_string_append_printf(line, "%s, ", install->str);
    if (distribution.server && !has_servers)
        g_string_append_printf(line, "set DEBUGINFOD_URLS=%s, ", distribution.server);
    g_string_append(line, "or ");
}

char *naming_advice(const struct view *view, bool has_servers)
{
    const struct dictionary *dictionary = view->profile->dictionary;
    struct nameless_code nameless = nameless_code_find(view);
    g_autoptr(GArray) modules = nameless.modules;
    int64_t whole_ns = view_path(view, 0)->total_ns;
    if (!modules->len || view->summary.samples < ADVICE_MIN_SAMPLES ||
        nameless.weight_ns < whole_ns / 100 * ADVICE_MIN_PERCENT)
        return NULL;

    GString *line = g_string_new(NULL);
    g_string_printf(line, "%s of the time lacks names, in",
                    format_percent(nameless.weight_ns, whole_ns).text);
    const char *packaged = NULL;
    bool has_build_id = false;
    for (guint i = 0; i < MIN(modules->len, MODULES_LISTED_MAX); i++) {
        const struct module_entry *module =
            dictionary_module(dictionary, g_array_index(modules, uint32_t, i));
        const char *path = dictionary_string(dictionary, module->path);
        g_autofree char *name = g_path_get_basename(path);
        g_string_append_printf(line, "%s %.100s%s", i ? "," : "", name,
                               module->build_id ? "" : " (no build-id)");
        has_build_id |= module->build_id != 0;
        if (!packaged && module->build_id && is_packaged(path))
            packaged = path;
    }
    if (modules->len > MODULES_LISTED_MAX)
        g_string_append_printf(line, " and %u more", modules->len - MODULES_LISTED_MAX);
    g_string_append(line, ": ");
    if (packaged)
        append_packages(line, packaged, has_servers);
    g_string_append(line,
                    has_build_id
                        ? "give --debug-dir a folder with the debug files or unstripped builds"
                        : "without a build-id, these samples cannot be named later, so link with "
                          "-Wl,--build-id or do not strip");
    return g_string_free(line, FALSE);
}
