#include "client/model/runtimes.h"

#include <fnmatch.h>
#include <glib.h>
#include <string.h>

#include "client/model/v8-builtins.h"

#define GARBAGE_COLLECTION "[garbage collection]"
#define COMPILATION "[compilation]"
#define DEOPTIMIZATION "[deoptimization]"
/* The daemon gives this name to the code that V8 compiles from a regular expression. */
#define REGULAR_EXPRESSION "[regular expression]"

/* A list of globs on the names of functions. */
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define V8 "v8::internal::"

/* `functions` need only have the entry points, since their callees are folded into them. They leave
 * out the loops in which a thread waits for work. */
struct activity {
    const char *name;
    const char *const *functions;
};

static const struct activity python_activities[] = {
    /* The first two are those of 3.8 and 3.9. */
    {GARBAGE_COLLECTION, NAMES("collect", "collect_with_callback", "gc_collect*", "PyGC_Collect",
                               "_PyGC_Collect*", "_Py_RunGC")},
    {0},
};

static const struct activity hotspot_activities[] = {
    {GARBAGE_COLLECTION,
     NAMES("VM_GC_Operation::*", "VM_CollectFor*", "JVM_GC", "WeakProcessor::*", "*RefProc*Task::*",
           /* G1 */
           "VM_G1*", "G1*Task::work", "G1CollectedHeap::do_collection*", "G1ConcurrentMark::*",
           "G1ConcurrentMarkThread::*_cycle_do", "G1CMTask::*", "G1ParScanThreadState::*",
           "G1DirtyCardQueueSet::refine*", "G1RemSet::refine*", "G1RemSetSamplingTask::execute",
           "G1MonotonicArenaFreeMemoryTask::execute",
           /* Parallel and Serial */
           "VM_Parallel*", "VM_GenCollect*", "VM_Serial*", "PSScavenge::*", "PSParallelCompact::*",
           "PSPromotionManager::*", "ParCompactionManager::*", "PS*Task::work", "*RootsTask::work",
           "*Compact*Task::work", "*Task::do_it", "GenCollectedHeap::do_collection",
           /* ZGC, whose older form is called X in JDK 21, and Shenandoah */
           "VM_[XZ][MORV]*", "[XZ]*::work", "[XZ]Driver*::gc", "ZDriver::run_gc_cycle",
           "ZGeneration*::collect", "VM_Shenandoah*", "Shenandoah*Task*::work",
           "Shenandoah*GC::collect")},
    {COMPILATION,
     NAMES("CompileBroker::invoke_compiler_on_method", "CompileBroker::compile_method*",
           "C2Compiler::*", "Compiler::*", "Compile::*", "Compilation::*")},
    {DEOPTIMIZATION, NAMES("Deoptimization::*")},
    {"[class loading]", NAMES("SystemDictionary::load_*", "KlassFactory::*", "ClassFileParser::*",
                              "InstanceKlass::link_class_impl")},
    {"[safepoint]", NAMES("SafepointSynchronize::block", "SafepointSynchronize::begin")},
    {0},
};

static const struct activity v8_activities[] = {
    {GARBAGE_COLLECTION,
     NAMES(V8 "Heap::Collect*Garbage*", V8 "Heap::PerformGarbageCollection", V8 "Scavenger*",
           V8 "MarkCompactCollector::*", V8 "MinorMark*Collector::*", V8 "ConcurrentMarking::*",
           V8 "IncrementalMarking::Step", V8 "IncrementalMarking::Start*",
           V8 "IncrementalMarking::Advance*", V8 "IncrementalMarkingJob::Task::*", V8 "Sweeper::*",
           V8 "ArrayBufferSweeper::Sweeping*", V8 "PageEvacuationJob::*", V8 "Evacuator::*",
           V8 "PointersUpdatingJob::*", V8 "ParallelClearingJob::*", V8 "YoungGenerationMarking*",
           V8 "MemoryAllocator::Unmapper::*")},
    {COMPILATION, NAMES(V8 "Compiler::*", V8 "compiler::*", V8 "maglev::*", V8 "baseline::*",
                        V8 "OptimizingCompile*", V8 "OptimizedCompilationJob::*",
                        V8 "BackgroundCompileTask::*", V8 "wasm::WasmCompilationUnit::*")},
    {DEOPTIMIZATION, NAMES(V8 "Deoptimizer::*")},
    {REGULAR_EXPRESSION,
     NAMES("\\[regular expression]", V8 "IrregexpInterpreter::*", V8 "RegExpImpl::Compile*")},
    {0},
};

struct runtime {
    const char *key;
    const char *title;
    /* `functions` are the runtime's own in any file that has the runtime linked in. The other
     * functions have `role_in_file` if the file's base name contains `file_name`. Otherwise they
     * belong to a program that embeds the runtime. */
    const char *const *functions;
    const char *file_name;
    enum code_role role_in_file;
    const struct activity *activities;
    bool has_own_threads;
};

static const struct runtime runtimes[LANGUAGE_COUNT] = {
    [LANGUAGE_NONE] = {.title = "interpreted"},
    [LANGUAGE_PYTHON] =
        {
            .key = "python",
            .title = "Python",
            .functions = NAMES("Py*", "_Py*", "_TAIL_CALL_*"),
            .file_name = "python",
            .role_in_file = ROLE_RUNTIME,
            .activities = python_activities,
        },
    [LANGUAGE_JAVA] =
        {
            .key = "java",
            .title = "Java",
            .functions = NAMES("JVM_*", "JavaCalls::*", "jni_*"),
            .file_name = "libjvm",
            .role_in_file = ROLE_RUNTIME,
            .activities = hotspot_activities,
            .has_own_threads = true,
        },
    [LANGUAGE_JAVASCRIPT] =
        {
            .key = "javascript",
            .title = "JavaScript",
            /* In a stripped file, the code without a symbol is mostly V8's builtins. */
            .functions = NAMES("v8::*", "Builtins_*", "", "cppgc::*", "heap::base::*", "std::*",
                               "absl::*", "*thunk to v8::*", "PushAllRegistersAndIterateStack"),
            .file_name = "node",
            .role_in_file = ROLE_HOST,
            .activities = v8_activities,
            .has_own_threads = true,
        },
};

const char *runtime_language_key(enum language language)
{
    return runtimes[language].key;
}

const char *runtime_language_title(enum language language)
{
    return runtimes[language].title;
}

bool runtime_has_own_threads(enum language language)
{
    return runtimes[language].has_own_threads;
}

/* Ignores a suffix that the compiler added to `name`, as in "collect.constprop.0". */
static bool is_listed(const char *const *globs, const char *name)
{
    g_autofree char *plain = g_strndup(name, strcspn(name, "."));
    for (; *globs; globs++)
        if (strncmp(*globs, plain, strcspn(*globs, "*[\\")) == 0 && fnmatch(*globs, plain, 0) == 0)
            return true;
    return false;
}

enum code_role runtime_role(const struct dictionary *dictionary, const struct module_entry *module,
                            const char *name)
{
    if (module->kind == MODULE_SCRIPT)
        return ROLE_SCRIPT;
    const char *path = dictionary_string(dictionary, module->path);
    if (module->kind == MODULE_FILE && g_str_has_suffix(path, "/libjli.so"))
        return ROLE_RUNTIME; /* Java's launcher */
    /* If a runtime's interpreted frames cannot be read, its own frames are all that there is to
     * see. The root stays so that a whole stack still looks whole. */
    if (!module->language || module->unread_reason || strcmp(name, "_start") == 0)
        return ROLE_NATIVE;
    const struct runtime *runtime = &runtimes[module->language];
    if (module->kind != MODULE_FILE || is_listed(runtime->functions, name))
        return ROLE_RUNTIME;
    return strstr(strrchr(path, '/') ?: path, runtime->file_name) ? runtime->role_in_file
                                                                  : ROLE_NATIVE;
}

char *runtime_activity(enum language language, const char *name)
{
    for (const struct activity *each = runtimes[language].activities; each && each->name; each++)
        if (is_listed(each->functions, name))
            return g_strdup(each->name);
    return language == LANGUAGE_JAVASCRIPT ? v8_builtin_name(name) : NULL;
}

bool script_path_is_built_in(const char *path)
{
    return g_str_has_prefix(path, "node:");
}

bool script_path_names_no_file(const char *path)
{
    static const char *const made_by_node[] = {
        "[eval]",
        "[eval]-wrapper",
        "[stdin]",
        "[stdin]-wrapper",
        "[worker eval]",
        "[worker eval]-wrapper",
        "evalmachine.<anonymous>",
        NULL,
    };
    return (path[0] == '<' && g_str_has_suffix(path, ">")) || script_path_is_built_in(path) ||
           g_str_has_prefix(path, "data:") || g_strv_contains(made_by_node, path);
}
