#include "client/model/runtimes.h"

#include <glib.h>
#include <string.h>

/* In the lists of functions, a final "*" matches any ending. */
struct runtime {
    const char *key;
    const char *title;
    /* A file whose base name contains this holds nothing but the runtime. Any other file is a
     * program that has the runtime linked in, where only `functions` are the runtime's. */
    const char *file_name;
    const char *const *functions;
    const char *const *collectors;
};

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

static const struct runtime runtimes[LANGUAGE_COUNT] = {
    [LANGUAGE_NONE] = {.title = "interpreted"},
    [LANGUAGE_PYTHON] =
        {
            .key = "python",
            .title = "Python",
            .file_name = "python",
            .functions = NAMES("Py*", "_Py*", "_TAIL_CALL_*"),
            /* The first two are those of 3.8 and 3.9. */
            .collectors = NAMES("collect", "collect_with_callback", "gc_collect*", "PyGC_Collect",
                                "_PyGC_Collect*", "_Py_RunGC"),
        },
    [LANGUAGE_JAVA] = {"java", "Java", "libjvm", NAMES("JVM_*"), NAMES("VM_GC*")},
    [LANGUAGE_JAVASCRIPT] = {"javascript", "JavaScript", "node", NAMES("v8::*"),
                             NAMES("v8::internal::Heap::CollectGarbage")},
};

const char *runtime_language_key(enum language language)
{
    return runtimes[language].key;
}

const char *runtime_language_title(enum language language)
{
    return runtimes[language].title;
}

/* Ignores a suffix that the compiler added to `name`, as in "collect.constprop.0". */
static bool is_listed(const char *const *list, const char *name)
{
    for (; *list; list++) {
        size_t length = strcspn(*list, "*");
        if (strncmp(*list, name, length) == 0 &&
            ((*list)[length] || !name[length] || name[length] == '.'))
            return true;
    }
    return false;
}

bool runtime_owns(const struct dictionary *dictionary, const struct module_entry *module,
                  const char *name)
{
    /* If a runtime's interpreted frames cannot be read, its own frames are all that there is to
     * see. The root stays so that a whole stack still looks whole. */
    if (!module->language || module->kind == MODULE_SCRIPT || module->unread_reason ||
        strcmp(name, "_start") == 0)
        return false;
    const struct runtime *runtime = &runtimes[module->language];
    const char *path = dictionary_string(dictionary, module->path);
    return module->kind != MODULE_FILE || strstr(strrchr(path, '/') ?: path, runtime->file_name) ||
           is_listed(runtime->functions, name);
}

bool runtime_collects_garbage(const struct module_entry *module, const char *name)
{
    return module->language && is_listed(runtimes[module->language].collectors, name);
}

bool script_path_names_no_file(const char *path)
{
    return path[0] == '<' && g_str_has_suffix(path, ">");
}
