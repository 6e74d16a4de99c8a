#include "daemon/runtimes/python/merge.h"

#include "common/runtime-id.h"
#include "daemon/capture/bpf/python/layout.h"
#include "daemon/modules/module.h"
#include "daemon/modules/rule.h"

/* Up to 3.10, these bound the search for hosts: how much of an eval loop's frame is searched, how
 * many loops are tried for one Python frame, and how many frames may have no host of their own. */
#define SEARCHED_MAX_BYTES 4096
#define CANDIDATES_MAX 3
#define HOSTLESS_MAX 128
/* An eval loop calls no deeper than this while it starts or ends. */
#define BOOKKEEPING_MAX_DEPTH 2

/* Two `missing` frames have a Python frame between them, or two native frames. */
G_STATIC_ASSERT(2 * PYTHON_FRAMES_MAX + UNWIND_MAX_FRAMES / 2 + 2 <= SPLICED_MAX_FRAMES);

/* Holds the buffers, and the state of one merge. Native frames are known by their index in
 * `natives`, leaf first. The index `native_count` stands for the frames that were not unwound. */
struct python_merger {
    const struct python_stack *stack;
    bool is_whole;
    size_t first_user; /* the index of the innermost frame that is not the kernel's */
    size_t native_count;
    const struct frame *natives;
    size_t eval_count;
    uint32_t evals[FRAME_LIST_CAPACITY];
    uint32_t hosts[PYTHON_FRAMES_MAX]; /* for each Python frame. They never decrease. */
};

struct python_merger *python_merger_new(void)
{
    return g_new(struct python_merger, 1);
}

void python_merger_free(struct python_merger *merger)
{
    g_free(merger);
}

bool python_is_eval_frame(const struct frame *frame)
{
    const struct unwind_rule *rule = frame->location->rule;
    return rule && rule->runtime == RUNTIME_PYTHON;
}

static bool holds_address(const struct frame *frame, uint64_t address)
{
    return address >= frame->sp && address < frame->cfa;
}

/* Returns the first eval loop whose index is `start` or more, or `native_count`. */
static size_t next_eval(const struct python_merger *merger, size_t start)
{
    while (start < merger->native_count && !python_is_eval_frame(&merger->natives[start]))
        start++;
    return MIN(start, merger->native_count);
}

/* From 3.11 on, an anchor is on the stack, in its host's frame. */
static bool find_hosts_by_address(struct python_merger *merger)
{
    const struct python_stack *stack = merger->stack;
    size_t count = merger->native_count;
    uint64_t lowest = count > merger->first_user ? merger->natives[count - 1].sp : 0;
    size_t next = merger->first_user; /* the first native frame that could be the next host */
    size_t hosted = 0;
    size_t eval_hosts = 0;
    bool has_other_host = false;
    for (size_t i = 0; i < stack->count; i++) {
        uint64_t anchor = stack->frames[i].anchor;
        if (!anchor)
            continue;
        size_t host = next;
        while (host < count && !holds_address(&merger->natives[host], anchor))
            host++;
        if (host == count) {
            if (merger->is_whole || anchor < lowest)
                return false;
            lowest = anchor + 1;
        } else if (python_is_eval_frame(&merger->natives[host])) {
            eval_hosts++;
        } else {
            has_other_host = true;
        }
        next = MIN(host + 1, count);
        while (hosted <= i)
            merger->hosts[hosted++] = host;
    }
    if (hosted < stack->count && stack->status != PYTHON_CUT)
        return false;
    for (size_t host = next_eval(merger, next); hosted < stack->count;)
        merger->hosts[hosted++] = host;
    /* A host may be a part of the eval loop that the worker did not recognise. But if a real eval
     * loop is left over, the anchor is more likely stale. */
    return !has_other_host || eval_hosts == merger->eval_count;
}

static bool eval_holds_value(const struct python_merger *merger, size_t eval,
                             struct frame_state *memory, uint64_t value)
{
    const struct python_stack *stack = merger->stack;
    for (size_t i = 0; eval < stack->eval_count && i < REGISTER_COUNT; i++)
        if (stack->evals[eval].values[i] == value)
            return true;
    const struct frame *frame = &merger->natives[merger->evals[eval]];
    uint64_t bytes = frame->cfa > frame->sp ? MIN(frame->cfa - frame->sp, SEARCHED_MAX_BYTES) : 0;
    for (uint64_t at = 0, word; at < bytes; at += sizeof word)
        if (frame_state_read(memory, frame->sp + at, &word) && word == value)
            return true;
    return false;
}

/* Up to 3.10, an anchor is a value in its host's registers or frame. An eval loop also holds values
 * that it inherited from its callers, so the search starts at the outermost frame. */
static bool find_hosts_by_value(struct python_merger *merger, const struct user_state *user)
{
    const struct python_stack *stack = merger->stack;
    struct frame_state memory = {.user = user};
    size_t evals_left = MIN(merger->eval_count, python_hosts_max(stack->count));
    size_t host = merger->native_count;
    size_t hostless = 0;
    for (size_t i = stack->count; i-- > 0; merger->hosts[i] = host) {
        /* The hosts of the outer frames are among those that were not unwound. */
        if (!merger->is_whole && host == merger->native_count && i >= evals_left)
            continue;
        size_t tried = 0;
        while (tried < MIN(evals_left, CANDIDATES_MAX) &&
               !eval_holds_value(merger, evals_left - tried - 1, &memory, stack->frames[i].anchor))
            tried++;
        if (tried < MIN(evals_left, CANDIDATES_MAX)) {
            evals_left -= tried + 1;
            host = merger->evals[evals_left];
        } else if ((merger->is_whole && host == merger->native_count) ||
                   ++hostless > HOSTLESS_MAX) {
            return false;
        }
        /* Otherwise throw() has linked a frame that no loop runs. It follows its caller. */
    }
    return true;
}

/* The innermost eval loop has no Python frame while it starts or ends. It may then call a few of
 * the interpreter's own functions, but nothing else. */
static bool may_be_starting_or_ending(const struct python_merger *merger, size_t eval)
{
    const struct location *location = merger->natives[eval].location;
    if (eval != merger->evals[0] || eval - merger->first_user > BOOKKEEPING_MAX_DEPTH)
        return false;
    for (size_t i = merger->first_user; i < eval; i++)
        if (merger->natives[i].location->module != location->module)
            return false;
    return merger->stack->status != PYTHON_WITHOUT_INNERMOST ||
           location->rule->runtime_role == PROFD__RULE__PYTHON_ROLE__EVAL_START;
}

static bool find_hosts(struct python_merger *merger, const struct user_state *user)
{
    if (merger->stack->status == PYTHON_TORN || !merger->stack->count)
        return false;
    return python_has_frame_objects(merger->stack->minor) ? find_hosts_by_value(merger, user)
                                                          : find_hosts_by_address(merger);
}

static bool is_greenlets(const struct module *module)
{
    const char *name = strrchr(module->description.path, '/');
    return name && (g_str_has_prefix(name, "/_greenlet.") || g_str_has_prefix(name, "/greenlet."));
}

/* A greenlet runs on the C stack of the code that switched to it first, and has its own chain of
 * Python frames. So the eval loops above it have no frames, and none is missing. */
static size_t find_greenlet_start(const struct python_merger *merger, size_t outermost_host)
{
    size_t end = next_eval(merger, outermost_host + 1);
    for (size_t i = outermost_host + 1; i < end; i++)
        if (is_greenlets(merger->natives[i].location->module))
            return i;
    return merger->native_count;
}

/* Writes frames from the root down, towards the start of the list's storage. */
struct output {
    struct frame *next; /* the frame that was written last */
    struct location *missing;
    bool is_marked; /* only the interpreter's C frames have followed the last `missing` frame */
};

static void write_python_frame(struct output *output, struct location *location)
{
    if (!location || (location == output->missing && output->is_marked))
        return;
    *--output->next = (struct frame){.location = location, .kind = FRAME_INTERPRETED};
    output->is_marked = location == output->missing;
}

/* Returns how many frames were written at the end of `list`. */
static size_t write_frames(const struct python_merger *merger, bool has_hosts,
                           struct location *missing, struct frame_list *list)
{
    const struct python_stack *stack = merger->stack;
    size_t left = has_hosts ? stack->count : 0;
    size_t evals_end =
        left && stack->status != PYTHON_CUT && merger->hosts[left - 1] < merger->native_count
            ? find_greenlet_start(merger, merger->hosts[left - 1])
            : merger->native_count;
    struct output output = {list->frames + FRAME_LIST_CAPACITY, missing, false};
    for (size_t i = merger->native_count + 1; i-- > 0;) {
        bool is_host = left && merger->hosts[left - 1] == i;
        if (i < merger->native_count) {
            const struct frame *native = &merger->natives[i];
            /* No anchor can be matched to the last frame that was unwound, which has no `cfa`. */
            bool lacks_frames =
                python_is_eval_frame(native) && !is_host && i < evals_end &&
                !(has_hosts && (!native->cfa || may_be_starting_or_ending(merger, i)));
            output.is_marked &= python_is_eval_frame(native) ||
                                native->location->module->description.language == LANGUAGE_PYTHON;
            *--output.next = *native;
            if (lacks_frames)
                write_python_frame(&output, missing);
        }
        if (is_host && left == stack->count && stack->status == PYTHON_CUT)
            write_python_frame(&output, missing);
        while (left && merger->hosts[left - 1] == i)
            write_python_frame(&output, stack->frames[--left].location);
    }
    return list->frames + FRAME_LIST_CAPACITY - output.next;
}

void python_merge(struct python_merger *merger, const struct python_stack *stack,
                  const struct user_state *user, bool is_whole, struct location *missing,
                  struct frame_list *list)
{
    merger->stack = stack;
    merger->is_whole = is_whole;
    merger->natives = list->frames;
    merger->native_count = list->count;
    merger->first_user = merger->eval_count = 0;
    for (size_t i = 0; i < list->count; i++) {
        merger->first_user += list->frames[i].kind == FRAME_KERNEL;
        if (python_is_eval_frame(&list->frames[i]))
            merger->evals[merger->eval_count++] = i;
    }
    if (!merger->eval_count && stack->status == PYTHON_TORN)
        return;
    /* The output never overtakes the native frames that are still to be read, because the list has
     * room for both. */
    list->count = write_frames(merger, find_hosts(merger, user), missing, list);
    memmove(list->frames, list->frames + FRAME_LIST_CAPACITY - list->count,
            list->count * sizeof *list->frames);
}
