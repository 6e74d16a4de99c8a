#include "daemon/runtimes/jit/jit-process.h"

#include "common/clock.h"
#include "daemon/os/timer.h"

#define QUESTIONS_MAX 64
#define REFUSAL_MAX_BYTES 200
/*
 * A reading is useless once the process has ended or has freed the code, so the rings are read
 * early for such a process. The delay is this share of the time for which the process has been
 * calm, so its exit costs it 1 sample in 400, and an old service needs no extra wake-ups. That time
 * is its age. A sample that was read too late cuts it by the sample's share of LOSS_SCALE_US, so a
 * loss of 2% or more keeps the reading early. Some losses have no cure, so it stays above a quarter
 * of the age, or above CALM_FLOOR_NS.
 */
#define CALM_SHARE 200
/* A young JVM frees code several times while most of its code is new, so the share starts lower. */
#define YOUNG_MS 60000
#define LOSS_SCALE_US (2 * G_USEC_PER_SEC)
#define CALM_FLOOR_NS (25 * NS_PER_S)
#define DELAY_MIN_MS 10
#define DELAY_MAX_MS 500
/* How far from a sample a reading may be, where no counters prove that the code is the same. */
#define UNKNOWN_JIT_MAX_DISTANCE_NS (5 * NS_PER_S)
#define STRIPPED_JVM_MAX_DISTANCE_NS (50 * NS_PER_MS)
/* The rate limit on a process's questions. It may take BURST_NS of CPU at once, and then
 * SAMPLE_CREDIT_NS for each sample. QUESTION_COST_NS is the daemon's own part. */
#define BURST_NS (2 * NS_PER_S)
#define SAMPLE_CREDIT_NS (250 * NS_PER_US)
#define QUESTION_COST_NS (10 * NS_PER_US)
/* Each reply makes the daemon copy the frames of each pending sample. */
#define PENDING_COST_NS 1000
#define PENDING_FRAME_COST_NS 30
/* A worker that has served for this long makes up for earlier failures. */
#define RETRY_RESET_NS (60 * NS_PER_S)
#define RETRY_MIN_NS (250 * NS_PER_MS)
#define RETRY_MAX_DOUBLINGS 11
#define LACK_SHOWN_NS (10 * NS_PER_S)
#define ENDED_LINGER_NS (10 * NS_PER_S)

static const char not_dumpable[] = "the process is not dumpable, so profd does not read its memory";
static const char forbidden[] = "a security module keeps profd from reading the process's memory";
static const char no_worker[] = "more processes generate code than profd has workers for";
static const char failed_worker[] = "the worker that reads the process's memory has failed";
static const char too_costly[] = "the process generates code faster than profd may read it";
static const char no_bpf[] = "profd runs without BPF";

struct jit_process {
    struct jit_client client; /* must come first */
    struct jit_services *services;
    uint32_t pid;
    int64_t start_ns;
    int64_t exec_ns;
    struct vm_file file;
    struct vm_facts facts;
    char *refusal;
    struct site_table *sites;

    GPtrArray *questions; /* the sites that are asked for; the first `sent_count` are under way */
    size_t sent_count;
    bool wants_reply; /* even if there are no questions */
    bool needs_start;
    int64_t sent_ns;
    sd_event_source *send_timer;
    int64_t credit_ns;

    int64_t sampled_ns;
    int64_t calm_since_ns;
    int64_t late_ns;       /* the time of the last sample for which a reading came too late */
    int64_t counted_ns;    /* the same, once that has cost the sample a name */
    int64_t next_start_ns; /* no worker is started before this */
    int64_t started_ns;    /* when the latest one was */
    int64_t lacked_ns;
    unsigned failures;
    bool is_gone; /* the last worker found no process */

    bool is_described;
    uint32_t probe_id; /* 0 while BPF has no probe */
    size_t counter_count;
    uint32_t counter_masks[JIT_COUNTERS_MAX];
    bool has_all_counters;
    /* The worker has seen this epoch throughout this time. It serves samples that have no section.
     */
    epoch_id epoch;
    int64_t epoch_from_ns;
    int64_t epoch_until_ns;
};

static void set_probe(struct jit_process *process, const struct jit_probe *probe)
{
    const struct capture_control *capture = &process->services->runtime.capture;
    bool is_set = capture->sampler && (probe || process->probe_id) &&
                  capture->set_jit_probe(capture->sampler, process->pid, probe);
    process->probe_id = is_set && probe ? probe->id : 0;
}

static void set_problem(struct jit_process *process, const char *problem)
{
    bool needs_bpf =
        process->file.runtime == RUNTIME_V8 && !process->services->runtime.has_sections;
    process->facts.unread_reason = process->refusal ?: needs_bpf ? no_bpf : problem;
    process->facts.was_unread |= process->facts.unread_reason != NULL;
}

static void notify(struct jit_process *process)
{
    module_set_notify_progress(process->services->runtime.modules.modules);
}

static void drop_questions(struct jit_process *process)
{
    for (guint i = 0; i < process->questions->len; i++) {
        struct site *site = process->questions->pdata[i];
        site->is_asked = false;
    }
    g_ptr_array_set_size(process->questions, 0);
    process->sent_count = 0;
    process->wants_reply = false;
    notify(process);
}

static void fill_question(Profd__JitQuestion *question, const struct site *site)
{
    profd__jit_question__init(question);
    question->kind = site->key.kind;
    question->address = site->key.address;
    question->function = site->key.method ?: site->hint;
    question->code_bytes = site->key.code_bytes;
    question->script_id = site->key.script_id;
    question->literal_id = site->key.literal_id;
    question->source_length = site->key.source_length;
    question->tid = site->key.tid;
}

static int send_questions(sd_event_source *, uint64_t, void *context)
{
    struct jit_process *process = context;
    if (!jit_client_can_send(&process->client) ||
        !(process->questions->len || process->wants_reply))
        return 0;
    Profd__JitStart start = PROFD__JIT_START__INIT;
    start.runtime = process->file.runtime;
    start.file_address = process->file.address;
    if (process->file.symbols)
        start.symbols.data = (void *)g_bytes_get_data(process->file.symbols, &start.symbols.len);

    Profd__JitQuestion questions[QUESTIONS_MAX];
    Profd__JitQuestion *pointers[QUESTIONS_MAX];
    Profd__JitRequest request = PROFD__JIT_REQUEST__INIT;
    request.start = process->needs_start ? &start : NULL;
    request.questions = pointers;
    request.n_questions = process->sent_count = MIN(process->questions->len, QUESTIONS_MAX);
    for (size_t i = 0; i < request.n_questions; i++)
        fill_question(pointers[i] = &questions[i], process->questions->pdata[i]);
    process->needs_start = process->wants_reply = false;
    process->sent_ns = clock_boot_ns();
    jit_client_send(&process->client, &request);
    return 0;
}

static void on_started(struct jit_client *client, uint64_t script_file_id)
{
    struct jit_process *process = (struct jit_process *)client;
    /* A Java class does not say where its source is. */
    if (process->file.runtime == RUNTIME_V8)
        site_table_set_file_id(process->sites, script_file_id);
    process->needs_start = process->wants_reply = true;
    process->is_gone = false;
    process->started_ns = clock_boot_ns();
    send_questions(NULL, 0, process);
}

static bool take_description(struct jit_process *process, const Profd__JitDescription *description)
{
    size_t count = description->n_counter_addresses;
    if (count > JIT_COUNTERS_MAX || description->n_counter_masks != count)
        return false;
    if (*description->refusal && !process->refusal) {
        process->refusal = g_strndup(description->refusal, REFUSAL_MAX_BYTES);
        set_problem(process, NULL);
        /* V8's code keeps frame pointers in every version. */
        if (process->facts.runtime == RUNTIME_HOTSPOT)
            process->facts.runtime = RUNTIME_NONE;
    }
    struct jit_probe probe = {
        .id = process->probe_id ?: ++process->services->last_probe_id,
        .js = {description->shared_offset, description->script_offset,
               description->literal_id_offset, description->has_page_metadata,
               description->page_heap_offset, description->collections_offset,
               description->isolate_offset, description->exit_frame_offset},
    };
    for (size_t i = 0; i < count; i++) {
        probe.counter_addresses[i] = description->counter_addresses[i];
        process->counter_masks[i] = description->counter_masks[i];
    }
    process->counter_count = count;
    process->has_all_counters = description->has_all_counters;
    process->facts.code_start = description->code_start;
    process->facts.code_end = description->code_end;
    process->facts.regexp_marker = description->regexp_marker;
    process->is_described = true;
    set_probe(process, &probe);
    return true;
}

static epoch_id epoch_of(const struct jit_process *process, const uint32_t *counters)
{
    epoch_id epoch = 1;
    for (size_t i = 1; i < process->counter_count; i++)
        epoch = file_id_mix(epoch, counters[i] & process->counter_masks[i]);
    if (process->counter_count)
        epoch += counters[0] & process->counter_masks[0];
    return epoch ?: 1;
}

/* No counter tells when such code is freed, so all of it is in the same epoch. */
static bool has_no_epochs(const struct jit_process *process, const struct site *site)
{
    return !process->counter_count ||
           site->key.kind >= PROFD__JIT_QUESTION__KIND__OTHER_INTERRUPTED;
}

static epoch_id take_epoch(struct jit_process *process, const Profd__JitReply *reply,
                           int64_t now_ns)
{
    bool is_known = process->is_described && reply->n_counters == process->counter_count;
    epoch_id epoch = is_known ? epoch_of(process, reply->counters) : EPOCH_UNKNOWN;
    if (epoch != process->epoch)
        process->epoch_from_ns = reply->is_first_epoch || !process->counter_count ? 0 : now_ns;
    process->epoch = epoch;
    process->epoch_until_ns = process->sent_ns;
    return epoch;
}

static bool on_replied(struct jit_client *client, const Profd__JitReply *reply, int64_t cpu_ns)
{
    static const Profd__JitDescription plain = PROFD__JIT_DESCRIPTION__INIT;
    struct jit_process *process = (struct jit_process *)client;
    bool is_new_jit = !process->file.runtime && !process->is_described;
    const Profd__JitDescription *description = is_new_jit ? &plain : reply->description;
    if (reply->n_answers > process->sent_count || (process->sent_count && !reply->n_answers) ||
        (description && !take_description(process, description)))
        return false;

    int64_t now_ns = clock_boot_ns();
    epoch_id epoch = take_epoch(process, reply, now_ns);
    if (now_ns - process->started_ns > RETRY_RESET_NS)
        process->failures = 0;
    bool has_room = site_table_make_room(process->sites);
    for (size_t i = 0; i < reply->n_answers; i++) {
        struct site *site = process->questions->pdata[i];
        const Profd__JitAnswer *answer = reply->answers[i];
        site->is_asked = false;
        site->asked_ns = process->sent_ns;
        if (answer->has_failed || !has_room)
            continue;
        if (!site_table_fill(process->sites, site, answer)) {
            site->is_read = false;
            return false;
        }
        const uint32_t own[JIT_COUNTERS_MAX] = {answer->counter};
        epoch_id read_in = has_no_epochs(process, site) ? EPOCH_ONLY
                           : answer->has_counter        ? epoch_of(process, own)
                                                        : epoch;
        site_note_reading(site, answer->identity, read_in, process->sent_ns, now_ns);
    }
    g_ptr_array_remove_range(process->questions, 0, reply->n_answers);
    process->sent_count = 0;
    process->credit_ns -= cpu_ns + (int64_t)reply->n_answers * QUESTION_COST_NS;
    process->is_gone = reply->has_ended;
    notify(process);
    if (process->questions->len || process->wants_reply)
        timer_arm(process->send_timer, 0);
    return true;
}

static void on_ended(struct jit_client *client, enum worker_end reason)
{
    struct jit_process *process = (struct jit_process *)client;
    drop_questions(process);
    process->is_gone = reason == WORKER_END_NO_PROCESS;
    set_problem(process, reason == WORKER_END_FORBIDDEN ? forbidden
                         : reason == WORKER_END_FAILED  ? failed_worker
                                                        : NULL);
    /* A process that has just renamed itself, as Node 24 does when it starts, is not found until a
     * drain has brought its new name. */
    int64_t first_ns = process->is_gone ? DELAY_MIN_MS * NS_PER_MS : RETRY_MIN_NS;
    if (reason != WORKER_END_DISMISSED)
        process->next_start_ns =
            clock_boot_ns() + (first_ns << MIN(process->failures, RETRY_MAX_DOUBLINGS));
    process->failures += reason != WORKER_END_DISMISSED;
}

static const struct jit_client_type client_type = {on_started, on_replied, on_ended};

struct jit_process *jit_process_new(struct jit_services *services,
                                    const struct unwinding_sample *sample, struct vm_file file)
{
    const struct identity *identity = sample->identity;
    enum language language = file.runtime == RUNTIME_HOTSPOT ? LANGUAGE_JAVA
                             : file.runtime == RUNTIME_V8    ? LANGUAGE_JAVASCRIPT
                                                             : LANGUAGE_NONE;
    struct jit_process *process = g_new(struct jit_process, 1);
    *process = (struct jit_process){
        .client = {.type = &client_type, .uid = identity->uid},
        .services = services,
        .pid = identity->pid,
        .start_ns = identity->start_ns,
        .exec_ns = sample->exec_ns,
        .file = file,
        .facts = {.runtime = file.runtime, .language = language, .is_erlang = file.is_erlang},
        .sites = site_table_new(services->runtime.modules.modules, &services->site_totals,
                                identity->uid, language),
        .questions = g_ptr_array_new(),
        .send_timer = timer_new(services->runtime.modules.loop, send_questions, process),
        .credit_ns = BURST_NS,
        .calm_since_ns = MAX(identity->start_ns, sample->exec_ns),
    };
    if (file.symbols)
        g_bytes_ref(file.symbols);
    set_problem(process, NULL);
    return process;
}

void jit_process_free(struct jit_process *process)
{
    jit_client_release(&process->client);
    set_probe(process, NULL);
    drop_questions(process);
    g_ptr_array_unref(process->questions);
    sd_event_source_disable_unref(process->send_timer);
    site_table_free(process->sites);
    g_clear_pointer(&process->file.symbols, g_bytes_unref);
    g_free(process->refusal);
    g_free(process);
}

int jit_process_compare(const struct jit_process *process, const struct unwinding_sample *sample)
{
    int64_t own_ns = MAX(process->start_ns, process->exec_ns);
    int64_t other_ns = MAX(sample->identity->start_ns, sample->exec_ns);
    if (other_ns != own_ns)
        return other_ns < own_ns ? -1 : 1;
    /* The names of a process that has changed its user are charged to the new one. */
    return sample->identity->uid == process->client.uid ? 0
           : sample->time_ns > process->sampled_ns      ? 1
                                                        : -1;
}

const struct vm_facts *jit_process_facts(const struct jit_process *process)
{
    return &process->facts;
}

struct site_table *jit_process_sites(const struct jit_process *process)
{
    return process->sites;
}

static bool has_worker(struct jit_process *process, const struct identity *identity)
{
    if (!identity->dumpable)
        return false;
    if (process->credit_ns <= 0) {
        set_problem(process, too_costly);
        return false;
    }
    if (process->client.worker)
        return true;
    int64_t now_ns = clock_boot_ns();
    if (now_ns < process->next_start_ns)
        return false;
    bool is_acquired = jit_workers_acquire(process->services->workers, &process->client, identity);
    process->lacked_ns = is_acquired ? 0 : now_ns;
    process->next_start_ns = is_acquired ? 0 : now_ns + DELAY_MIN_MS * NS_PER_MS;
    set_problem(process, is_acquired ? NULL : no_worker);
    return is_acquired;
}

static void note_new_sample(struct jit_process *process, const struct unwinding_sample *sample)
{
    process->sampled_ns = sample->time_ns;
    process->client.recent_cpu_ns += sample->cpu_ns;
    process->credit_ns = MIN(process->credit_ns + SAMPLE_CREDIT_NS, BURST_NS);
    if (!sample->identity->dumpable) {
        if (process->client.worker)
            drop_questions(process);
        jit_client_release(&process->client);
        set_probe(process, NULL);
        set_problem(process, not_dumpable);
        process->is_described = false;
        return;
    }
    if (process->facts.unread_reason == not_dumpable ||
        (process->facts.unread_reason == too_costly && process->credit_ns > BURST_NS / 16))
        set_problem(process, NULL);
    /* BPF needs the description before any of V8's frames can be named. */
    if (process->file.runtime && !process->is_described && process->facts.unread_reason != no_bpf &&
        has_worker(process, sample->identity)) {
        process->wants_reply = true;
        timer_arm(process->send_timer, 0);
    }
    int64_t calm_ms = (sample->time_ns - process->calm_since_ns) / NS_PER_MS;
    int64_t delay_ms = calm_ms / CALM_SHARE * MIN(calm_ms, YOUNG_MS) / YOUNG_MS;
    const struct capture_control *capture = &process->services->runtime.capture;
    if (capture->sampler && sample->cpu_ns && delay_ms <= DELAY_MAX_MS)
        capture->drain_soon(capture->sampler, MAX(delay_ms, DELAY_MIN_MS));
}

const struct jit_section *jit_process_note_sample(struct jit_process *process,
                                                  const struct unwinding_sample *sample,
                                                  const struct user_state *user,
                                                  struct jit_section *copy)
{
    if (sample->time_ns > process->sampled_ns)
        note_new_sample(process, sample);
    if (user->runtime.kind != RUNTIME_JIT || user->runtime.size < sizeof *copy)
        return NULL;
    memcpy(copy, user->runtime.bytes, sizeof *copy);
    return copy->probe_id == process->probe_id ? copy : NULL;
}

static struct sighting sighting_of(const struct jit_process *process, const struct site *site,
                                   const struct unwinding_sample *sample,
                                   const struct jit_section *section)
{
    struct sighting sighting = {.time_ns = sample->time_ns};
    if (has_no_epochs(process, site))
        return (struct sighting){sample->time_ns, EPOCH_ONLY,
                                 process->is_gone ? 0 : UNKNOWN_JIT_MAX_DISTANCE_NS, false};
    if (section && section->has_counters)
        sighting.epoch = epoch_of(process, section->counters);
    else if (sample->time_ns >= process->epoch_from_ns &&
             sample->time_ns <= process->epoch_until_ns)
        sighting.epoch = process->epoch;
    /* V8's next collection may free any code that has returned. */
    sighting.outlives_epoch = process->has_all_counters && process->file.runtime == RUNTIME_HOTSPOT;
    sighting.max_distance_ns = process->has_all_counters ? 0 : STRIPPED_JVM_MAX_DISTANCE_NS;
    return sighting;
}

static void ask(struct jit_process *process, struct site *site)
{
    if (!site->is_asked)
        g_ptr_array_add(process->questions, site);
    site->is_asked = true;
}

const struct site *jit_process_prefetch(struct jit_process *process, const struct site_key *key)
{
    struct site *site = site_table_get(process->sites, key);
    if (!site)
        return NULL;
    /* The code may not have been on the stack, so the sample proves nothing about it. For the same
     * reason it is asked about only once in an epoch, and not again after a failure. */
    bool is_due = site->is_read ? site->identity && site->asked_ns < process->epoch_from_ns &&
                                      site->read_epoch != process->epoch
                                : !site->asked_ns;
    if (is_due)
        ask(process, site);
    return site->is_read ? site : NULL;
}

const struct site *jit_process_find(struct jit_process *process,
                                    const struct unwinding_sample *sample,
                                    const struct jit_section *section, const struct site_key *key,
                                    uint64_t hint, bool *is_pending)
{
    struct site *site = site_table_get(process->sites, key);
    if (!site)
        return NULL;
    if (site->is_read && !site->identity)
        return site;
    struct sighting sighting = sighting_of(process, site, sample, section);
    enum site_verdict verdict = site_judge(site, sighting);
    if (G_LIKELY(verdict == SITE_VALID))
        return site;

    if (verdict == SITE_LOST)
        process->late_ns = sample->time_ns;
    if (verdict == SITE_LOST || !has_worker(process, sample->identity))
        return NULL;
    *is_pending = true;
    /* Any reply tells the epoch, and that may be all that this sample lacks. */
    if (site->proven_epoch == process->epoch && site->is_read && process->has_all_counters &&
        sighting.epoch == EPOCH_UNKNOWN && sample->time_ns > process->epoch_until_ns) {
        process->wants_reply = true;
    } else {
        ask(process, site);
    }
    site->hint = hint;
    timer_arm(process->send_timer, 0);
    return NULL;
}

void jit_process_note_loss(struct jit_process *process, const struct unwinding_sample *sample)
{
    if (process->late_ns != sample->time_ns || process->counted_ns == sample->time_ns)
        return;
    process->counted_ns = sample->time_ns;
    int64_t age_ns = process->sampled_ns - MAX(process->start_ns, process->exec_ns);
    int64_t calm_ns = process->sampled_ns - process->calm_since_ns;
    calm_ns -= calm_ns / LOSS_SCALE_US * MIN(sample->cpu_ns / NS_PER_US, LOSS_SCALE_US);
    process->calm_since_ns = process->sampled_ns - MAX(calm_ns, MIN(age_ns / 4, CALM_FLOOR_NS));
}

/* The square makes a very deep stack use up the credit before it takes much of the daemon's time.
 */
void jit_process_note_pending(struct jit_process *process, size_t frame_count)
{
    int64_t count = (int64_t)frame_count;
    process->credit_ns -= PENDING_COST_NS + count * (PENDING_FRAME_COST_NS + count / 32);
}

bool jit_process_sweep(struct jit_process *process, int64_t now_ns)
{
    process->client.recent_cpu_ns -= process->client.recent_cpu_ns / 8;
    return !process->is_gone || process->client.worker ||
           now_ns - process->sampled_ns < ENDED_LINGER_NS;
}

bool jit_process_lacks_worker(const struct jit_process *process)
{
    return process->lacked_ns && clock_boot_ns() - process->lacked_ns < LACK_SHOWN_NS;
}
