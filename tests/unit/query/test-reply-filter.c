/*
 * What each kind of peer may see. Every test encodes the filtered batch and decodes it again, so it
 * checks the bytes that would leave the daemon, dictionary included.
 */
#include <pthread.h>
#include <string.h>

#include "daemon/query/reply-filter.h"
#include "tests/unit/common/stream-fixture.h"

#define ALICE 1000
#define BOB 1001
#define CONTAINER 4026532001u
#define INNER_CONTAINER 4026532002u
#define OTHER_CONTAINER 4026532003u

static const struct peer root = {.privileged = true};
static const struct peer alice = {.uid = ALICE};
static const struct peer bob = {.uid = BOB};

/* Adds a process and its one thread, which get the same id in the dictionary. The thread takes one
 * sample, in the function "NAME_work". The process is in the cgroup "/NAME.service". */
static uint32_t add_process(struct fixture *machine, const char *name, struct process_entry process)
{
    struct dictionary *dictionary = machine->sent_dictionary;
    g_autofree char *cgroup = g_strdup_printf("/%s.service", name);
    g_autofree char *path = g_strdup_printf("/bin/%s", name);
    g_autofree char *function = g_strdup_printf("%s_work", name);
    g_autofree char *thread_name = g_strdup_printf("%s_thread", name);
    process.name = dictionary_add_string(dictionary, name);
    process.cgroup = dictionary_add_string(dictionary, cgroup);
    process.start_ns = process.since_ns = process.start_ns ?: process.pid;
    struct thread_entry thread = {
        .process = dictionary_add_process(dictionary, &process),
        .tid = process.pid + 1,
        .name = dictionary_add_string(dictionary, thread_name),
    };
    for (int level = 0; level < NESTED_NAMESPACES_MAX && process.nested[level].id; level++)
        thread.nested_tids[level] = process.nested[level].id + 1;
    g_assert_cmpuint(dictionary_add_thread(dictionary, &thread), ==, thread.process);
    fixture_add_sample(machine, thread.process, fixture_add_stack(machine, path, function));
    return thread.process;
}

#define ADD_PROCESS(machine, name, ...) \
    add_process(machine, name, (struct process_entry){__VA_ARGS__})

/* The dictionary's ids of the processes of machine_new(). */
enum {
    SSHD = 1,
    SHELL,
    MAKE,
    COMPILER,
    AGENT,
    MINER,
    BOXED,
    TWICE_BOXED
};

static struct fixture *machine_new(void)
{
    struct fixture *machine = fixture_new();
    ADD_PROCESS(machine, "sshd", .pid = 100, .dumpable = 1);
    ADD_PROCESS(machine, "shell", .pid = 200, .parent = SSHD, .uid = ALICE, .dumpable = 1);
    ADD_PROCESS(machine, "make", .pid = 300, .parent = SHELL, .uid = ALICE, .dumpable = 1);
    ADD_PROCESS(machine, "cc", .pid = 400, .parent = MAKE, .uid = ALICE, .dumpable = 1);
    ADD_PROCESS(machine, "agent", .pid = 500, .parent = SHELL, .uid = ALICE);
    ADD_PROCESS(machine, "miner", .pid = 600, .parent = SSHD, .uid = BOB, .dumpable = 1);
    ADD_PROCESS(machine, "boxed", .pid = 700, .parent = SHELL, .uid = ALICE, .dumpable = 1,
                .nested = {{CONTAINER, 1}});
    ADD_PROCESS(machine, "twice", .pid = 800, .parent = BOXED, .uid = ALICE, .dumpable = 1,
                .nested = {{CONTAINER, 20}, {INNER_CONTAINER, 5}});
    return machine;
}

#define ADD_EVENT(machine, ...) \
    g_array_append_vals((machine)->sent->events, &(struct event){__VA_ARGS__}, 1)

static uint32_t text(struct fixture *machine, const char *string)
{
    return dictionary_add_string(machine->sent_dictionary, string);
}

/* Returns a fixture whose `bytes`, `received` and `dictionary` hold the reply. */
static struct fixture *send_through(struct reply_filter *filter, struct fixture *machine)
{
    struct fixture *reply = fixture_new();
    const struct batch *shown = reply_filter_apply(filter, machine->sent_dictionary, machine->sent);
    chunk_writer_write(reply->writer, machine->sent_dictionary, shown, reply->bytes);
    g_autoptr(GError) error = NULL;
    fixture_read(reply, &error);
    g_assert_no_error(error);
    return reply;
}

struct target_process {
    uint32_t pid;
    int64_t start_ns;
    struct target_rule rule;
};

/* Takes ownership of `selection`, which may be NULL. */
static struct fixture *ask(struct fixture *machine, const struct peer *peer,
                           struct selection *selection, const struct target_process *target)
{
    scoped(reply_filter) filter =
        reply_filter_new(peer, selection ?: selection_new(), target ? &target->rule : NULL);
    if (target && target->pid)
        reply_filter_add_target(filter, target->pid, target->start_ns);
    return send_through(filter, machine);
}

static const struct thread_entry *sample_thread(const struct fixture *reply, guint index)
{
    g_assert_cmpuint(index, <, reply->received->samples->len);
    return dictionary_thread(reply->dictionary,
                             g_array_index(reply->received->samples, struct sample, index).thread);
}

static const struct process_entry *sample_process(const struct fixture *reply, guint index)
{
    return dictionary_process(reply->dictionary, sample_thread(reply, index)->process);
}

/* `expected` has "NAME:PID " for each sample. */
static void assert_samples(const struct fixture *reply, const char *expected)
{
    g_autoptr(GString) found = g_string_new("");
    for (guint i = 0; i < reply->received->samples->len; i++) {
        const struct process_entry *process = sample_process(reply, i);
        g_string_append_printf(found, "%s:%u ", dictionary_string(reply->dictionary, process->name),
                               process->pid);
    }
    g_assert_cmpstr(g_strchomp(found->str), ==, expected);
}

/* `expected` has the name of each event. */
static void assert_events(const struct fixture *reply, const char *expected)
{
    g_autoptr(GString) found = g_string_new("");
    for (guint i = 0; i < reply->received->events->len; i++) {
        uint32_t name = g_array_index(reply->received->events, struct event, i).name;
        g_string_append_printf(found, "%s ", dictionary_string(reply->dictionary, name));
    }
    g_assert_cmpstr(g_strchomp(found->str), ==, expected);
}

static void assert_never_sent(const struct fixture *reply, const char *secrets)
{
    g_auto(GStrv) words = g_strsplit(secrets, " ", -1);
    for (char **word = words; *word && reply->bytes->len; word++)
        if (memmem(reply->bytes->data, reply->bytes->len, *word, strlen(*word)))
            g_error("the reply contains \"%s\"", *word);
}

static void test_privileged_peer_gets_everything(void)
{
    scoped(fixture) machine = machine_new();
    ADD_EVENT(machine, .kind = EVENT_LOAD, .process = MINER, .name = text(machine, "libcoin"));
    ADD_EVENT(machine, .kind = EVENT_MARK, .value = BOB, .name = text(machine, "lunch"));
    scoped(fixture) reply =
        ask(machine, &(struct peer){.uid = ALICE, .privileged = true}, NULL, NULL);
    g_autofree char *sent = describe_batch(machine->sent_dictionary, machine->sent);
    g_autofree char *received = describe_batch(reply->dictionary, reply->received);
    g_assert_cmpstr(received, ==, sent);
}

static void test_user_gets_own_dumpable_processes(void)
{
    scoped(fixture) machine = machine_new();
    scoped(fixture) to_alice = ask(machine, &alice, NULL, NULL);
    assert_samples(to_alice, "shell:200 make:300 cc:400 boxed:700 twice:800");
    assert_never_sent(to_alice, "miner agent");

    scoped(fixture) to_bob = ask(machine, &bob, NULL, NULL);
    assert_samples(to_bob, "miner:600");
    assert_never_sent(to_bob, "shell make agent boxed twice");

    scoped(fixture) to_stranger = ask(machine, &(struct peer){.uid = BOB + 1}, NULL, NULL);
    g_assert_cmpuint(to_stranger->bytes->len, ==, 0);
}

static void test_process_is_hidden_after_setuid(void)
{
    scoped(fixture) machine = fixture_new();
    ADD_PROCESS(machine, "shell", .pid = 200, .uid = ALICE, .dumpable = 1);
    ADD_PROCESS(machine, "passwd", .pid = 200, .uid = ALICE);
    ADD_PROCESS(machine, "unread", .pid = 200, .uid = UID_UNKNOWN, .dumpable = 1);
    scoped(fixture) reply = ask(machine, &alice, NULL, NULL);
    assert_samples(reply, "shell:200");
    assert_never_sent(reply, "passwd unread");
}

static void test_hidden_ancestor_has_only_name_and_pid(void)
{
    scoped(fixture) machine = machine_new();
    scoped(fixture) reply = ask(machine, &bob, NULL, NULL);
    const struct process_entry *sshd =
        dictionary_process(reply->dictionary, sample_process(reply, 0)->parent);
    struct process_entry expected = {.pid = 100, .name = sshd->name, .uid = UID_UNKNOWN};
    g_assert_cmpmem(sshd, sizeof *sshd, &expected, sizeof expected);
    g_assert_cmpstr(dictionary_string(reply->dictionary, sshd->name), ==, "sshd");
    assert_never_sent(reply, "sshd.service sshd_work sshd_thread /bin/sshd");
    g_assert_cmpuint(dictionary_count(reply->dictionary, ENTRY_PROCESS), ==, 2);
}

static void test_container_gets_its_own_ids(void)
{
    scoped(fixture) machine = machine_new();
    struct peer inside = {.privileged = true, .pid_namespace = CONTAINER};
    scoped(fixture) reply = ask(machine, &inside, NULL, NULL);
    assert_samples(reply, "boxed:1 twice:20");
    assert_never_sent(reply, "sshd shell make miner");
    g_assert_cmpuint(sample_process(reply, 0)->parent, ==, 0);
    g_assert_cmpuint(sample_process(reply, 1)->parent, ==, sample_thread(reply, 0)->process);
    g_assert_cmpuint(sample_process(reply, 1)->nested[0].pid_namespace, ==, 0);
    g_assert_cmpuint(sample_thread(reply, 1)->tid, ==, 21);
    g_assert_cmpuint(sample_thread(reply, 1)->nested_tids[0], ==, 0);

    inside.pid_namespace = INNER_CONTAINER;
    scoped(fixture) inner_reply = ask(machine, &inside, NULL, NULL);
    assert_samples(inner_reply, "twice:5");
    g_assert_cmpuint(sample_thread(inner_reply, 0)->tid, ==, 6);
    assert_never_sent(inner_reply, "boxed");
}

static void test_outsiders_get_no_process(void)
{
    const struct peer outsiders[] = {
        {.privileged = true, .pid_namespace = OTHER_CONTAINER},
        {.privileged = true, .pid_namespace = PID_NAMESPACE_UNKNOWN},
        {.uid = BOB, .pid_namespace = CONTAINER},
    };
    scoped(fixture) machine = machine_new();
    for (size_t i = 0; i < G_N_ELEMENTS(outsiders); i++) {
        scoped(fixture) reply = ask(machine, &outsiders[i], NULL, NULL);
        g_assert_cmpuint(reply->bytes->len, ==, 0);
    }
}

static uint32_t add_kernel_frame(struct fixture *machine, uint32_t caller, const char *name)
{
    struct dictionary *dictionary = machine->sent_dictionary;
    struct module_entry kernel = {.kind = MODULE_KERNEL, .path = text(machine, "[kernel]")};
    struct function_entry function = {.module = dictionary_add_module(dictionary, &kernel),
                                      .name = text(machine, name)};
    struct source_frame frame = {.function = dictionary_add_function(dictionary, &function)};
    uint32_t location = dictionary_add_location(dictionary, function.module, g_str_hash(name));
    dictionary_name_location(dictionary, location, &frame, 1);
    return dictionary_add_stack(dictionary, caller, location);
}

static void test_kernel_frames_are_folded_for_users(void)
{
    scoped(fixture) machine = machine_new();
    batch_clear(machine->sent);
    uint32_t user = fixture_add_stack(machine, "/bin/cc", "main;load");
    fixture_add_sample(
        machine, COMPILER,
        add_kernel_frame(machine, add_kernel_frame(machine, user, "sys_read"), "vfs_read"));
    fixture_add_sample(machine, COMPILER, add_kernel_frame(machine, 0, "do_exit"));
    fixture_add_sample(machine, COMPILER, user);

    scoped(fixture) reply = ask(machine, &alice, NULL, NULL);
    fixture_assert_sample(reply, 0, "cc/cc_thread;main;load;[kernel]");
    fixture_assert_sample(reply, 1, "cc/cc_thread;[kernel]");
    fixture_assert_sample(reply, 2, "cc/cc_thread;main;load");
    assert_never_sent(reply, "sys_read vfs_read do_exit");
    g_assert_cmpuint(dictionary_count(reply->dictionary, ENTRY_LOCATION), ==, 3);

    scoped(fixture) to_root = ask(machine, &root, NULL, NULL);
    fixture_assert_sample(to_root, 0, "cc/cc_thread;main;load;sys_read;vfs_read");
}

static void test_events_follow_their_process(void)
{
    scoped(fixture) machine = machine_new();
    batch_clear(machine->sent);
    const uint32_t kinds[] = {EVENT_START,   EVENT_EXEC, EVENT_EXIT,   EVENT_LOAD, EVENT_FIRST_RUN,
                              EVENT_CONNECT, EVENT_MARK, EVENT_REGION, EVENT_TOTAL};
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        ADD_EVENT(machine, .kind = kinds[i], .process = MINER, .name = text(machine, "secret"));
        ADD_EVENT(machine, .kind = kinds[i], .process = AGENT, .name = text(machine, "secret"));
        ADD_EVENT(machine, .kind = kinds[i], .process = SSHD, .name = text(machine, "secret"));
        ADD_EVENT(machine, .kind = kinds[i], .thread = MINER, .name = text(machine, "secret"));
        ADD_EVENT(machine, .kind = kinds[i], .process = MAKE, .thread = MAKE,
                  .name = text(machine, "a"));
    }
    scoped(fixture) reply = ask(machine, &alice, NULL, NULL);
    assert_events(reply, "a a a a a a a a a");
    assert_never_sent(reply, "secret miner agent sshd.service");
}

static void test_marks_from_profctl(void)
{
    scoped(fixture) machine = fixture_new();
    ADD_EVENT(machine, .kind = EVENT_MARK, .value = 0, .name = text(machine, "deploy"));
    ADD_EVENT(machine, .kind = EVENT_MARK, .value = ALICE, .name = text(machine, "coffee"));
    ADD_EVENT(machine, .kind = EVENT_MARK, .value = BOB, .name = text(machine, "lunch"));
    scoped(fixture) to_alice = ask(machine, &alice, NULL, NULL);
    assert_events(to_alice, "deploy coffee");
    assert_never_sent(to_alice, "lunch");
    scoped(fixture) to_root = ask(machine, &root, NULL, NULL);
    assert_events(to_root, "deploy coffee lunch");
}

static struct selection *select_pid(uint32_t pid)
{
    struct selection *selection = selection_new();
    g_array_append_val(selection->pids, pid);
    return selection;
}

static void test_losses_and_gaps_reach_everyone(void)
{
    scoped(fixture) machine = fixture_new();
    ADD_EVENT(machine, .kind = EVENT_LOSS, .cause = PROFD__LOSS_CAUSE__LOSS_CAUSE_RING_FULL,
              .value = 7);
    ADD_EVENT(machine, .kind = EVENT_GAP, .cause = GAP_SUSPENDED, .duration_ns = 5);
    struct peer outsider = {.uid = BOB, .pid_namespace = OTHER_CONTAINER};
    scoped(fixture) reply =
        ask(machine, &outsider, select_pid(9), &(struct target_process){.pid = 9});
    g_assert_cmpmem(reply->received->events->data,
                    reply->received->events->len * sizeof(struct event),
                    machine->sent->events->data, 2 * sizeof(struct event));
}

static void test_selection(void)
{
    scoped(fixture) machine = machine_new();
    ADD_EVENT(machine, .kind = EVENT_REGION, .process = MAKE, .name = text(machine, "link"));
    ADD_EVENT(machine, .kind = EVENT_REGION, .process = COMPILER, .name = text(machine, "parse"));
    ADD_EVENT(machine, .kind = EVENT_MARK, .process = COMPILER, .name = text(machine, "ready"));
    scoped(fixture) by_pid = ask(machine, &alice, select_pid(300), NULL);
    assert_samples(by_pid, "make:300");
    /* A mark names a time, so it is sent even if its process is not selected. */
    assert_events(by_pid, "link ready");

    struct selection *selection = selection_new();
    g_ptr_array_add(selection->threads, g_strdup("m*_thread"));
    scoped(fixture) by_thread = ask(machine, &root, selection, NULL);
    assert_samples(by_thread, "make:300 miner:600");
}

static void test_selection_reveals_nothing(void)
{
    scoped(fixture) machine = machine_new();
    scoped(fixture) of_stranger = ask(machine, &alice, select_pid(600), NULL);
    assert_samples(of_stranger, "");
    scoped(fixture) of_ancestor = ask(machine, &alice, select_pid(100), NULL);
    assert_samples(of_ancestor, "");

    struct peer inside = {.uid = ALICE, .pid_namespace = CONTAINER};
    scoped(fixture) by_host_pid = ask(machine, &inside, select_pid(800), NULL);
    assert_samples(by_host_pid, "");
    scoped(fixture) by_own_pid = ask(machine, &inside, select_pid(20), NULL);
    assert_samples(by_own_pid, "twice:20");
}

static void test_target_process(void)
{
    scoped(fixture) machine = machine_new();
    ADD_PROCESS(machine, "reused", .pid = 200, .start_ns = 999, .uid = ALICE, .dumpable = 1);
    struct target_process shell = {.pid = 200, .start_ns = 200};
    scoped(fixture) alone = ask(machine, &alice, NULL, &shell);
    assert_samples(alone, "shell:200");

    shell.rule.with_descendants = true;
    scoped(fixture) to_alice = ask(machine, &alice, NULL, &shell);
    assert_samples(to_alice, "shell:200 make:300 cc:400 boxed:700 twice:800");
    scoped(fixture) to_root = ask(machine, &root, NULL, &shell);
    assert_samples(to_root, "shell:200 make:300 cc:400 agent:500 boxed:700 twice:800");
}

static struct fixture *ask_by_name(struct fixture *machine, const struct peer *peer,
                                   const char *pattern, int64_t since_ns)
{
    scoped(selection) selection = selection_new();
    g_ptr_array_add(selection->processes, g_strdup(pattern));
    return ask(machine, peer, NULL, &(struct target_process){.rule = {selection, since_ns, true}});
}

static void test_targets_that_match_later(void)
{
    scoped(fixture) machine = machine_new();
    scoped(fixture) new_make = ask_by_name(machine, &alice, "make", 250);
    assert_samples(new_make, "make:300 cc:400");
    /* Had it still been running as `make` at the start, it would have been given by its PID. */
    scoped(fixture) old_make = ask_by_name(machine, &alice, "make", 350);
    assert_samples(old_make, "make:300");
    scoped(fixture) of_hidden_ancestor = ask_by_name(machine, &alice, "sshd", 0);
    assert_samples(of_hidden_ancestor, "");

    struct peer make = {.uid = ALICE, .pid = 300};
    scoped(fixture) to_make = ask_by_name(machine, &make, "shell", 0);
    assert_samples(to_make, "shell:200 boxed:700 twice:800");
}

static void test_new_dictionary_reuses_ids(void)
{
    scoped(reply_filter) filter = reply_filter_new(&alice, selection_new(), NULL);
    scoped(fixture) first = fixture_new();
    ADD_PROCESS(first, "shell", .pid = 200, .uid = ALICE, .dumpable = 1);
    ADD_PROCESS(first, "miner", .pid = 600, .uid = BOB, .dumpable = 1);
    scoped(fixture) first_reply = send_through(filter, first);
    assert_samples(first_reply, "shell:200");

    scoped(fixture) second = fixture_new();
    ADD_PROCESS(second, "miner", .pid = 600, .uid = BOB, .dumpable = 1);
    ADD_PROCESS(second, "shell", .pid = 200, .uid = ALICE, .dumpable = 1);
    reply_filter_restart(filter);
    scoped(fixture) second_reply = send_through(filter, second);
    assert_samples(second_reply, "shell:200");
    assert_never_sent(second_reply, "miner");
}

static void *filter_longest_ancestry(void *)
{
    scoped(fixture) machine = fixture_new();
    uint32_t parent = 0;
    for (uint32_t pid = 1; pid < STREAM_MAX_DEPTH; pid++)
        parent = dictionary_add_process(machine->sent_dictionary,
                                        &(struct process_entry){.pid = pid, .parent = parent});
    ADD_EVENT(machine, .kind = EVENT_EXIT, .process = parent);
    scoped(fixture) reply = ask(machine, &root, NULL, NULL);
    g_assert_cmpuint(dictionary_count(reply->dictionary, ENTRY_PROCESS), ==, STREAM_MAX_DEPTH - 1);
    return NULL;
}

/* History is filtered in a thread of the blocking pool, whose stack is small. */
static void test_longest_ancestry_needs_little_stack(void)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 256 << 10);
    pthread_t thread;
    g_assert_cmpint(pthread_create(&thread, &attributes, filter_longest_ancestry, NULL), ==, 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/reply-filter/privileged-peer-gets-everything",
                    test_privileged_peer_gets_everything);
    g_test_add_func("/reply-filter/user-gets-own-dumpable-processes",
                    test_user_gets_own_dumpable_processes);
    g_test_add_func("/reply-filter/process-is-hidden-after-setuid",
                    test_process_is_hidden_after_setuid);
    g_test_add_func("/reply-filter/hidden-ancestor-has-only-name-and-pid",
                    test_hidden_ancestor_has_only_name_and_pid);
    g_test_add_func("/reply-filter/container-gets-its-own-ids", test_container_gets_its_own_ids);
    g_test_add_func("/reply-filter/outsiders-get-no-process", test_outsiders_get_no_process);
    g_test_add_func("/reply-filter/kernel-frames-are-folded-for-users",
                    test_kernel_frames_are_folded_for_users);
    g_test_add_func("/reply-filter/events-follow-their-process", test_events_follow_their_process);
    g_test_add_func("/reply-filter/marks-from-profctl", test_marks_from_profctl);
    g_test_add_func("/reply-filter/losses-and-gaps-reach-everyone",
                    test_losses_and_gaps_reach_everyone);
    g_test_add_func("/reply-filter/selection", test_selection);
    g_test_add_func("/reply-filter/selection-reveals-nothing", test_selection_reveals_nothing);
    g_test_add_func("/reply-filter/target-process", test_target_process);
    g_test_add_func("/reply-filter/targets-that-match-later", test_targets_that_match_later);
    g_test_add_func("/reply-filter/new-dictionary-reuses-ids", test_new_dictionary_reuses_ids);
    g_test_add_func("/reply-filter/longest-ancestry-needs-little-stack",
                    test_longest_ancestry_needs_little_stack);
    return g_test_run();
}
