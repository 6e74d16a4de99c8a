#include "client/model/unread-runtimes.h"

#include <glib.h>
#include <string.h>

#define C_FRAMES_ONLY "profd can show only the interpreter's C frames"
#define PERF_MAP "start it with "

static const struct unread_runtime runtimes[] = {
    {NULL, "", false, "if its runtime can write a perf map, /tmp/perf-PID.map, turn that on"},
    {".NET", "libcoreclr libclrjit", false, PERF_MAP "DOTNET_PerfMapEnabled=1 in its environment"},
    {"Mono", "mono libmonosgen", false, PERF_MAP "`mono --jitmap`"},
    {"Erlang", "beam", false, PERF_MAP "`erl +JPperf true`, or ERL_FLAGS='+JPperf true'"},
    {"OpenJ9", "libj9vm libj9jit", true,
     "profd reads only HotSpot; `java -Xjit:perfTool` names the compiled methods"},
    {"Deno", "deno", false, PERF_MAP "--v8-flags=--perf-basic-prof"},
    {"Bun", "bun", true, "profd can show only the engine's native frames"},
    {"Wasmtime", "wasmtime libwasmtime", false, PERF_MAP "--profile=perfmap"},
    {"PyPy", "pypy libpypy", true, C_FRAMES_ONLY "; it reads CPython"},
    {"Ruby", "ruby libruby", true, C_FRAMES_ONLY "; `ruby --yjit-perf` names what YJIT compiles"},
    {"PHP", "php libphp", true, C_FRAMES_ONLY "; opcache.jit_debug=16 names what its JIT compiles"},
    {"Perl", "perl libperl", true, C_FRAMES_ONLY},
    {"LuaJIT", "luajit libluajit", true,
     C_FRAMES_ONLY "; a build with -DLUAJIT_USE_PERFTOOLS names its traces"},
    {"Lua", "lua liblua", true, C_FRAMES_ONLY},
    {"R", "libR", true, C_FRAMES_ONLY},
    {"Tcl", "libtcl", true, C_FRAMES_ONLY},
    {"Julia", "libjulia", false, "profd cannot name it; use Julia's module Profile"},
    /* profd reads its JavaScript, but not its WebAssembly. */
    {"Node", "node libnode", false, "if it is WebAssembly, " PERF_MAP "`node --perf-basic-prof`"},
};
G_STATIC_ASSERT(G_N_ELEMENTS(runtimes) == UNREAD_RUNTIME_COUNT);

const struct unread_runtime *unread_runtime_at(unsigned id)
{
    return &runtimes[id];
}

/* A version or a variant may follow the start, as in "libruby-3.1.so" and "php-fpm8.2". */
static bool is_listed(const char *files, const char *name)
{
    for (const char *file = files; *file; file += strspn(file, " ")) {
        size_t length = strcspn(file, " ");
        if (strncmp(name, file, length) == 0 && strchr("0123456789.-", name[length]))
            return true;
        file += length;
    }
    return false;
}

unsigned unread_runtime_of(const struct dictionary *dictionary, const struct module_entry *module)
{
    const char *path = dictionary_string(dictionary, module->path);
    const char *slash = strrchr(path, '/');
    for (unsigned id = 1; module->kind == MODULE_FILE && id < UNREAD_RUNTIME_COUNT; id++)
        if (is_listed(runtimes[id].files, slash ? slash + 1 : path))
            return id;
    return 0;
}

const char *unread_runtime_advice(const struct module_entry *module)
{
    if (module->language == LANGUAGE_JAVA)
        return "from JDK 16 on, `jcmd PID Compiler.perfmap` names the compiled methods";
    if (module->language == LANGUAGE_JAVASCRIPT)
        return "`node --perf-basic-prof --interpreted-frames-native-stack` names the functions";
    return NULL;
}
