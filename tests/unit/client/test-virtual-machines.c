/* Java's and JavaScript's frames: what is folded, how they are named, and what the header says. */
#include "client/analysis/diff.h"
#include "client/analysis/function-lookup.h"
#include "client/model/v8-builtins.h"
#include "client/output/text/shorten.h"
#include "client/present/view-description.h"
#include "client/source/java-package.h"
#include "tests/unit/client/profile-fixture.h"

#define JVM "@runtime:/jdk/lib/server/libjvm.so"
#define STUB "@generated:[java]"
#define ORDER "@script:com/shop/Order.java"
#define NODE "@runtime:/usr/bin/node"
#define APP "@script:/s/app.js"

static void expect_stacks(struct fixture *fixture, const char *expected)
{
    g_autofree char *folded = fixture_folded(fixture_view(fixture));
    g_assert_cmpstr(folded, ==, expected);

    /* `top` folds one dictionary again and again. */
    size_t bytes = dictionary_bytes(fixture->profile->dictionary);
    uint32_t stacks = dictionary_count(fixture->profile->dictionary, ENTRY_STACK);
    g_autofree char *again = fixture_folded(fixture_view(fixture));
    g_assert_cmpstr(again, ==, expected);
    g_assert_cmpuint(dictionary_count(fixture->profile->dictionary, ENTRY_STACK), ==, stacks);
    g_assert_cmpuint(dictionary_bytes(fixture->profile->dictionary), ==, bytes);
}

static const struct function *find(const struct view *view, const char *typed)
{
    uint32_t id = function_lookup(view, typed, NULL);
    g_assert_cmpuint(id, !=, 0);
    return view_function(view, id);
}

static void test_hotspot_is_folded(void)
{
    scoped(fixture) fixture = fixture_new();
#define MAIN                                                                      \
    "java;start_thread@libc.so.6;JavaMain@/jdk/lib/libjli.so;JavaCalls::call" JVM \
    ";call stub" STUB ";main" ORDER
#define THREAD "java;start_thread@libc.so.6;Thread::call_run" JVM
    fixture_add(fixture, MAIN ";vtable chunks" STUB, 1);
    fixture_add(fixture, MAIN ";Java_crunch@libcrunch.so;jni_NewObject" JVM ";mmap@libc.so.6", 2);
    fixture_add(fixture, MAIN ";allocate" JVM ";G1CollectedHeap::do_collection_pause" JVM, 4);
    fixture_add(fixture, THREAD ";G1FullGCMarkTask::work" JVM ";G1CMTask::drain" JVM ";" JVM, 8);
    fixture_add(fixture, THREAD ";C2Compiler::compile_method" JVM ";Compile::Compile" JVM, 16);
    fixture_add(fixture, THREAD ";CompileQueue::get" JVM, 32);
    expect_stacks(fixture, "java;start_thread;Thread::call_run;CompileQueue::get 32000\n"
                           "java;start_thread;[compilation] 16000\n"
                           "java;start_thread;[garbage collection] 8000\n"
                           "java;start_thread;main 1000\n"
                           "java;start_thread;main;Java_crunch;mmap 2000\n"
                           "java;start_thread;main;[garbage collection] 4000");
}

static void test_own_threads_need_no_script(void)
{
    scoped(fixture) fixture = fixture_new();
    fixture_add(fixture, THREAD ";ZRelocateTask::work" JVM, 1);
    fixture_add(fixture, "node;Worker" NODE ";v8::internal::Scavenger::Process" NODE, 2);
    fixture_add(fixture, "node;worker" NODE ";deflate" NODE, 4);
    expect_stacks(fixture, "java;start_thread;[garbage collection] 1000\n"
                           "node;[garbage collection] 2000\n"
                           "node;worker;deflate 4000");
}

static void test_node_stays_where_it_works_for_a_script(void)
{
    scoped(fixture) fixture = fixture_new();
#define LOOP "node;_start" NODE ";node::Start" NODE ";uv_run" NODE
#define SERVE LOOP ";v8::Function::Call" NODE ";serve" APP ";Builtins_CallApiCallback" NODE
    fixture_add(fixture, LOOP, 1);
    fixture_add(fixture, SERVE ";" NODE, 2);
    fixture_add(fixture, SERVE ";node::Write" NODE ";deflate" NODE ";v8::Value::IsTrue" NODE, 4);
    fixture_add(fixture, SERVE ";node::Parse" NODE ";v8::Function::Call" NODE ";onBody" APP, 8);
    fixture_add(fixture, SERVE ";node::Write" NODE ";v8::internal::Heap::CollectGarbage" NODE, 16);
    fixture_add(fixture, SERVE ";Crunch@addon.node;napi_call_function" NODE ";onBody" APP, 32);
    expect_stacks(fixture, "node;_start;node::Start;uv_run 1000\n"
                           "node;_start;serve 2000\n"
                           "node;_start;serve;Crunch;onBody 32000\n"
                           "node;_start;serve;node::Write;[garbage collection] 16000\n"
                           "node;_start;serve;node::Write;deflate 4000\n"
                           "node;_start;serve;onBody 8000");
    g_assert_true(view_folds(fixture->view, find(fixture->view, "uv_run")));
    g_assert_false(view_folds(fixture->view, find(fixture->view, "deflate")));
}

static void test_built_ins_have_their_own_names(void)
{
    scoped(fixture) fixture = fixture_new();
#define SORT "node;f" APP ";Builtins_ArrayPrototypeSort" NODE ";Builtins_ArrayTimSort" NODE
    fixture_add(fixture, SORT, 1);
    fixture_add(fixture, SORT ";compare" APP ";Builtins_LoadIC" NODE, 2);
    fixture_add(fixture, "node;f" APP ";v8::internal::Builtin_JsonParse" NODE ";" NODE, 4);
    fixture_add(fixture,
                "node;f" APP ";Builtins_RegExpPrototypeTest" NODE
                ";[regular expression]@generated:[javascript]",
                8);
    expect_stacks(fixture, "node;f;Array.prototype.sort 1000\n"
                           "node;f;Array.prototype.sort;compare 2000\n"
                           "node;f;JSON.parse 4000\n"
                           "node;f;RegExp.prototype.test;[regular expression] 8000");

    static const char *const cases[][2] = {
        {"Builtins_ArrayMap", "Array.prototype.map"},
        {"Builtins_ArrayMapLoopContinuation", "Array.prototype.map"},
        {"Builtins_ArrayReduceRight", "Array.prototype.reduceRight"},
        {"Builtins_ArrayFrom", "Array.from"},
        {"Builtins_DatePrototypeToJson", "Date.prototype.toJSON"},
        {"Builtins_NumberParseInt", "parseInt"},
        {"Builtins_SetPrototypeHas", "Set.prototype.has"},
        {"Builtins_SetProperty", NULL},
        {"Builtins_StringIndexOf", NULL},
        {"Builtins_ArrayIteratorPrototypeNext", NULL},
        {"Builtins_Array", NULL},
        {"JsonParse", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = v8_builtin_name(cases[i][0]);
        g_assert_cmpstr(name, ==, cases[i][1]);
    }
}

static void test_inlined_frames(void)
{
    scoped(fixture) fixture = fixture_new();
    fixture_add(fixture, "java;price" ORDER ",5|add@script:com/shop/Tax.java,9;read@libc.so.6", 1);
    fixture_add(fixture, "java;price" ORDER ",5", 2);
    fixture_add(fixture, "app;outer+inner", 4);
    expect_stacks(fixture, "app;outer;inner 4000\njava;price 2000\njava;price;add;read 1000");
    g_assert_cmpstr(find(fixture->view, "add")->module, ==, "Tax.java");

    g_assert_true(filters_set(fixture->filters, "no-inline", "true", 0, NULL));
    expect_stacks(fixture, "app;outer 4000\njava;price 2000\njava;price;read 1000");
    g_autoptr(GError) error = NULL;
    g_assert_cmpuint(function_lookup(fixture->view, "add", &error), ==, 0);
    g_assert_nonnull(strstr(error->message, "drop --no-inline"));
}

static void test_overloads_stay_apart(void)
{
    scoped(fixture) fixture = fixture_new();
    fixture_add(fixture, "java;O.hash(int)" ORDER ";O.hash(long)" ORDER, 1);
    fixture_add(fixture, "java;O.get()" ORDER ",1;O.get()" ORDER ",7;O.get(int)" ORDER ",7", 1);
    fixture_add(fixture, "java;O.only(int)" ORDER ",9,3,9;O.only(int)" ORDER ",9,3,11", 1);
    const struct view *view = fixture_view(fixture);
    static const char *const labels[] = {
        "O.hash(int)", "O.hash(long)", "O.get() (Order.java:1)", "O.get() (Order.java:7)",
        "O.get(int)",  "O.only",
    };
    g_assert_cmpuint(view_named_code(view)->len, ==, G_N_ELEMENTS(labels));
    for (size_t i = 0; i < G_N_ELEMENTS(labels); i++)
        g_assert_cmpstr(function_label(find(view, labels[i])), ==, labels[i]);
    g_assert_cmpstr(function_language(find(view, "only")), ==, "java");
}

static void test_a_package_is_shortened_first(void)
{
    struct terminal terminal = {.unicode = true};
    g_autofree char *text = shorten_function(&terminal, "com.shop.billing.Order.parse(int)", 24);
    g_assert_cmpstr(text, ==, "….Order.parse(int)");
    g_assert_cmpstr(shorten_to_method("com.shop.Order.get() (Order.java:1)"), ==,
                    "get() (Order.java:1)");
    g_assert_cmpstr(shorten_to_method("libc.so.6+0x1a2b0"), ==, "libc.so.6+0x1a2b0");
}

/* Returns the change of the function with this label, in milliseconds. */
static int64_t change_ms(const struct diff *diff, const char *label)
{
    g_autoptr(GArray) ids = diff_rank_functions(diff, 0);
    for (guint i = 0; i < ids->len; i++) {
        uint32_t id = g_array_index(ids, uint32_t, i);
        if (strcmp(function_label(&diff_function(diff, id)->function), label) == 0)
            return change_ns(&diff_function(diff, id)->self) / NS_PER_MS;
    }
    g_assert_not_reached();
}

static void test_diff_keeps_anonymous_functions_apart(void)
{
    scoped(fixture) old = fixture_new();
    scoped(fixture) new = fixture_new();
    for (int line = 1; line <= 300; line++) {
        g_autofree char *stack = g_strdup_printf("node;(anonymous)" APP ",%d", line);
        if (line != 30)
            fixture_add(old, stack, 1);
        if (line != 20)
            fixture_add(new, stack, line);
    }
    fixture_add(old, "java;O.parse(int)" ORDER ",5;O.parse(long)" ORDER ",9", 1);
    fixture_add(new, "java;O.parse(int)" ORDER ",9;O.parse(long)" ORDER ",13", 8);
    scoped(diff) diff = diff_new(fixture_view(old), fixture_view(new), PER_RUN);
    g_assert_cmpint(change_ms(diff, "(anonymous) (app.js:20)"), ==, -1);
    g_assert_cmpint(change_ms(diff, "(anonymous) (app.js:30)"), ==, 30);
    g_assert_cmpint(change_ms(diff, "(anonymous) (app.js:200)"), ==, 199);
    g_assert_cmpint(change_ms(diff, "O.parse(long)"), ==, 7);
}

static void add_samples(struct fixture *fixture, const char *stack, int count)
{
    while (count--)
        fixture_add(fixture, stack, 1);
}

static void expect_notes(struct fixture *fixture, const char *expected)
{
    g_auto(GStrv) notes = view_description_notes(fixture_view(fixture));
    g_autofree char *text = g_strjoinv("\n", notes);
    g_assert_cmpstr(text, ==, expected);
}

static void test_the_header_counts_each_language(void)
{
    scoped(fixture) fixture = fixture_new();
    add_samples(fixture, "java;[java: unnamed]@script:[java];f" ORDER, 1);
    add_samples(fixture, "java;[java: virtual thread]@script:[java];f" ORDER, 2);
    add_samples(fixture, "node;[javascript: frames missing]@script:[javascript]", 3);
    add_samples(fixture, "old;@generated:[java],it is JDK 8", 10);
    add_samples(fixture, "old;Mapped.run@generated:[java],it is JDK 8", 4);
    expect_notes(fixture,
                 "1 sample (5.0%) with Java frames missing or unnamed: see [java: ...]\n"
                 "3 samples (15.0%) with JavaScript frames missing or unnamed: see "
                 "[javascript: ...]\n"
                 "10 samples (50.0%) without Java frames: it is JDK 8; from JDK 16 on, `jcmd PID "
                 "Compiler.perfmap` names the compiled methods");
}

static void test_the_header_names_other_runtimes(void)
{
    scoped(fixture) fixture = fixture_new();
    add_samples(fixture, "shop;run@/dotnet/libcoreclr.so;@generated:[anonymous]", 10);
    add_samples(fixture, "shop;@generated:[anonymous]", 10);
    add_samples(fixture, "mq;run@/erts/beam.smp;named@generated:[anonymous]", 20);
    add_samples(fixture, "cron;Perl_run@/usr/bin/perl5.36.0;read@libc.so.6", 15);
    add_samples(fixture, "gem;vm_exec@/lib/libruby-3.1.so.3.1", 9);
    add_samples(fixture, "bundle;main@/bin/bundle", 26);
    add_samples(fixture, "toy;@generated:[anonymous]", 10);
    expect_notes(fixture,
                 "10 samples (10.0%) in unnamed code that a program generated, [anonymous]: if its "
                 "runtime can write a perf map, /tmp/perf-PID.map, turn that on\n"
                 "20 samples (20.0%) in unnamed code that .NET generated, [anonymous]: start it "
                 "with DOTNET_PerfMapEnabled=1 in its environment\n"
                 "15 samples (15.0%) in Perl, without the program's own functions: profd can show "
                 "only the interpreter's C frames");
}

static void test_a_source_must_have_the_package(void)
{
    static const struct {
        const char *source;
        const char *path;
        bool fits;
    } cases[] = {
        {"package com.shop;\nclass Order {}", "com/shop/Order.java", true},
        {"package com.shop;", "shop/Order.java", false},
        {"package com;", "com/shop/Order.java", false},
        {"package com.shop;", "Order.java", false},
        {"import a.b;", "Order.java", true},
        {"class Order {}", "com/shop/Order.java", false},
        {"\xef\xbb\xbf/* package a; */ // package b;\r\npackage\tc ;", "c/Order.java", true},
        {"@file:JvmName(\"O\")\npackage `in`.shop\nfun f() {}", "in/shop/Order.kt", true},
        {"package com\npackage shop\nclass Order", "com/shop/Order.scala", true},
        {"/* package a;", "a/Order.java", false},
        {"package", "a/Order.java", false},
        {"", "a/Order.java", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GBytes) source = g_bytes_new(cases[i].source, strlen(cases[i].source));
        g_assert_cmpint(java_package_fits(source, cases[i].path), ==, cases[i].fits);
    }
    g_assert_false(java_is_source_name(".env"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/vm/hotspot-is-folded", test_hotspot_is_folded);
    g_test_add_func("/vm/own-threads", test_own_threads_need_no_script);
    g_test_add_func("/vm/node-works-for-a-script", test_node_stays_where_it_works_for_a_script);
    g_test_add_func("/vm/built-ins", test_built_ins_have_their_own_names);
    g_test_add_func("/vm/inlined-frames", test_inlined_frames);
    g_test_add_func("/vm/overloads", test_overloads_stay_apart);
    g_test_add_func("/vm/shortening", test_a_package_is_shortened_first);
    g_test_add_func("/vm/diff", test_diff_keeps_anonymous_functions_apart);
    g_test_add_func("/vm/header/languages", test_the_header_counts_each_language);
    g_test_add_func("/vm/header/other-runtimes", test_the_header_names_other_runtimes);
    g_test_add_func("/vm/package", test_a_source_must_have_the_package);
    return g_test_run();
}
