#include "daemon/query/part-finder.h"

/* Rows that compress very well still take this long to decode. */
#define ROW_MIN_BYTES 4

struct part_finder {
    const struct question *question;
    struct segment_reader *reader;
    GHashTable *findings; /* struct segment -> struct finding */

    /* The selection without what an index's programs do not have, and then without names too. */
    struct selection of_programs;
    struct selection of_owners;
    struct selection *empty;
    struct dictionary *programs;
    GByteArray *verdicts; /* enum verdict, by process entry in `programs` */

    GHashTable *pids; /* the selection's, as sets */
    GHashTable *tids;
};

enum verdict {
    VERDICT_NONE_YET,
    VERDICT_LEFT_OUT,
    VERDICT_MERGED, /* left out, unless one of its merged labels would have been chosen */
    VERDICT_CHOSEN_BY_LABEL,
    VERDICT_CHOSEN,
};

static void finding_free(void *pointer)
{
    struct finding *finding = pointer;
    for (int content = 0; content < CONTENT_COUNT; content++)
        g_clear_pointer(&finding->parts[content], g_array_unref);
    g_clear_pointer(&finding->ids, g_hash_table_unref);
    g_clear_pointer(&finding->labelled_names, g_hash_table_unref);
    g_clear_pointer(&finding->merged_names, g_hash_table_unref);
    g_free(finding);
}

static const struct selection *selection_of(const struct part_finder *finder)
{
    return finder->question->selection ?: finder->empty;
}

static void add_number(GHashTable **set, uint32_t number)
{
    *set = *set ?: g_hash_table_new(NULL, NULL);
    g_hash_table_add(*set, GUINT_TO_POINTER(number));
}

/* Returns NULL if there are no ids. */
static GHashTable *make_set(const GArray *ids)
{
    GHashTable *set = NULL;
    for (guint i = 0; i < ids->len; i++)
        add_number(&set, g_array_index(ids, uint32_t, i));
    return set;
}

struct part_finder *part_finder_new(const struct question *question, struct segment_reader *reader)
{
    struct part_finder *finder = g_new(struct part_finder, 1);
    *finder = (struct part_finder){
        .question = question,
        .reader = reader,
        .findings =
            g_hash_table_new_full(NULL, NULL, (GDestroyNotify)segment_release, finding_free),
        .empty = selection_new(),
        .programs = dictionary_new(),
        .verdicts = g_byte_array_new(),
    };
    finder->of_programs = *selection_of(finder);
    finder->of_programs.pids = finder->empty->pids;
    finder->of_owners = finder->of_programs;
    finder->of_owners.processes = finder->empty->processes;
    finder->pids = make_set(selection_of(finder)->pids);
    finder->tids = make_set(selection_of(finder)->tids);
    return finder;
}

void part_finder_free(struct part_finder *finder)
{
    g_hash_table_unref(finder->findings);
    selection_free(finder->empty);
    dictionary_free(finder->programs);
    g_byte_array_unref(finder->verdicts);
    g_clear_pointer(&finder->pids, g_hash_table_unref);
    g_clear_pointer(&finder->tids, g_hash_table_unref);
    g_free(finder);
}

static uint32_t add_text(struct part_finder *finder, ProtobufCBinaryData data)
{
    g_autofree char *text = data.len ? g_strndup((const char *)data.data, data.len) : NULL;
    return dictionary_add_string(finder->programs, text);
}

static enum verdict judge(struct part_finder *finder, uint32_t id)
{
    struct process_entry entry = *dictionary_process(finder->programs, id);
    const struct peer *peer = finder->question->peer;
    if ((peer && !peer_may_see(peer, entry.uid, entry.dumpable)) ||
        !selection_has_process(&finder->of_owners, finder->programs, id))
        return VERDICT_LEFT_OUT;
    if (!selection_has_process(&finder->of_programs, finder->programs, id))
        return entry.pool == POOL_OF_LABELS ? VERDICT_MERGED : VERDICT_LEFT_OUT;
    entry.label = 0;
    uint32_t unlabelled = dictionary_add_process(finder->programs, &entry);
    return selection_has_process(&finder->of_programs, finder->programs, unlabelled)
               ? VERDICT_CHOSEN
               : VERDICT_CHOSEN_BY_LABEL;
}

/* Returns whether the program is chosen, and notes what it may hide. */
static bool read_program(struct part_finder *finder, const Profd__Index__Program *program,
                         struct finding *finding)
{
    struct process_entry entry = {
        .name = add_text(finder, program->name),
        .label = add_text(finder, program->label),
        .cgroup = add_text(finder, program->cgroup),
        .container = add_text(finder, program->container),
        .host_name = add_text(finder, program->host_name),
        .uid = program->uid,
        .dumpable = program->dumpable,
        .pool = program->pool,
    };
    uint32_t id = dictionary_add_process(finder->programs, &entry);
    while (finder->verdicts->len <= id)
        g_byte_array_append(finder->verdicts, &(uint8_t){VERDICT_NONE_YET}, 1);
    uint8_t *verdict = &finder->verdicts->data[id];
    *verdict = *verdict ?: judge(finder, id);
    if (*verdict == VERDICT_MERGED)
        add_number(&finding->merged_names, entry.name);
    if (*verdict == VERDICT_CHOSEN_BY_LABEL)
        add_number(&finding->labelled_names, entry.name);
    finding->has_chosen_name |= *verdict == VERDICT_CHOSEN;
    finding->has_pool |= *verdict != VERDICT_LEFT_OUT && entry.pool;
    return *verdict >= VERDICT_CHOSEN_BY_LABEL;
}

/* A NULL `wanted` allows any id. */
static bool has_any_id(const Profd__Index__Part *part, GHashTable *wanted, struct finding *finding)
{
    bool is_found = !wanted;
    uint32_t id = 0;
    for (size_t i = 0; wanted && i < part->n_ids; i++) {
        id += part->ids[i];
        if (g_hash_table_contains(wanted, GUINT_TO_POINTER(id))) {
            add_number(&finding->ids, id);
            is_found = true;
        }
    }
    return is_found;
}

/* Everyone's notes are needed. Events, and totals that are summed from samples, are chosen by their
 * processes alone. */
static bool is_needed(struct part_finder *finder, const Profd__Index *index,
                      const Profd__Index__Part *part, const bool *is_chosen,
                      struct finding *finding)
{
    enum content content = (enum content)part->content;
    bool has_program = false;
    for (size_t i = 0; i < part->n_programs; i++)
        has_program |= part->programs[i] < index->n_programs && is_chosen[part->programs[i]];
    bool by_thread =
        content == CONTENT_WAITS ||
        (content == CONTENT_CPU && finder->question->contents & CONTENT_BIT(CONTENT_CPU));
    return content == CONTENT_NOTES || (has_program && has_any_id(part, finder->pids, finding) &&
                                        (has_any_id(part, finder->tids, finding) || !by_thread));
}

static void add_part(struct finding *finding, const Profd__Index__Part *part, uint64_t offset)
{
    GArray **parts = &finding->parts[part->content];
    *parts = *parts ?: g_array_new(FALSE, FALSE, sizeof(struct part_place));
    g_array_append_vals(*parts, &(struct part_place){offset, part->chunks}, 1);
    struct part_sums *sums = &finding->sums[part->content];
    sums->cost_bytes += MAX(MIN(part->bytes, UINT32_MAX), (uint64_t)part->rows * ROW_MIN_BYTES);
    sums->rows += part->rows;
    sums->weight += part->weight;
    sums->squared_weights += part->squared_weights;
    sums->is_thinned |= !part->is_whole;
}

const struct finding *part_finder_find(struct part_finder *finder, struct segment *segment)
{
    struct finding *finding = g_hash_table_lookup(finder->findings, segment);
    if (finding)
        return finding;
    finding = g_new0(struct finding, 1);
    g_hash_table_insert(finder->findings, segment_hold(segment), finding);
    uint64_t offset;
    const Profd__Index *index = segment->label.is_indexed
                                    ? segment_reader_read_index(finder->reader, segment, &offset)
                                    : NULL;
    if (!index)
        return finding;

    finding->has_index = true;
    g_autofree bool *is_chosen = g_new(bool, index->n_programs);
    for (size_t i = 0; i < index->n_programs; i++)
        is_chosen[i] = read_program(finder, index->programs[i], finding);
    for (size_t i = 0; i < index->n_parts; offset += index->parts[i++]->bytes)
        if ((unsigned)index->parts[i]->content < CONTENT_COUNT &&
            is_needed(finder, index, index->parts[i], is_chosen, finding))
            add_part(finding, index->parts[i], offset);
    return finding;
}

bool part_finder_has_read(const struct part_finder *finder, const struct segment *segment)
{
    return g_hash_table_contains(finder->findings, segment);
}

bool part_finder_is_narrow(const struct part_finder *finder)
{
    return finder->pids || finder->tids || selection_of(finder)->processes->len;
}

static void add_to_set(void *key, void *, void *set)
{
    g_hash_table_add(set, key);
}

static gboolean is_in_set(void *key, void *, void *set)
{
    return g_hash_table_contains(set, key);
}

static void add_all(GHashTable *set, GHashTable *more)
{
    if (more)
        g_hash_table_foreach(more, add_to_set, set);
}

bool *part_finder_find_hiding(const struct part_finder *finder, const GPtrArray *findings)
{
    g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) labelled = g_hash_table_new(NULL, NULL);
    bool has_match = false;
    for (guint i = 0; i < findings->len; i++) {
        const struct finding *finding = findings->pdata[i];
        add_all(ids, finding->ids);
        add_all(labelled, finding->labelled_names);
        has_match |= finding->has_chosen_name || finding->labelled_names;
    }
    guint seen_count = g_hash_table_size(ids);
    add_all(ids, finder->pids);
    add_all(ids, finder->tids);

    bool *is_hiding = g_new(bool, findings->len);
    for (guint i = 0; i < findings->len; i++) {
        const struct finding *finding = findings->pdata[i];
        is_hiding[i] =
            (finding->has_pool && g_hash_table_size(ids) > seen_count) ||
            (finding->merged_names &&
             (!has_match || g_hash_table_find(finding->merged_names, is_in_set, labelled)));
    }
    return is_hiding;
}
