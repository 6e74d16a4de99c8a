#include "worker/jit/answer.h"

#include <string.h>

struct answer *answer_new(void)
{
    struct answer *answer = g_new(struct answer, 1);
    profd__jit_answer__init(&answer->message);
    answer->message.frames = answer->frames;
    answer->has_rule = false;
    return answer;
}

static void drop_frames(struct answer *answer)
{
    for (size_t i = 0; i < answer->message.n_frames; i++) {
        g_free(answer->frames[i]->name);
        g_free(answer->frames[i]->signature);
        g_free(answer->frames[i]->file);
        g_free(answer->frames[i]);
    }
    answer->message.n_frames = 0;
}

void answer_free(void *answer)
{
    drop_frames(answer);
    g_free(answer);
}

Profd__JitFrame *answer_add_caller(struct answer *answer)
{
    if (answer->message.n_frames == JIT_INLINE_MAX_DEPTH)
        return NULL;
    memmove(answer->frames + 1, answer->frames, answer->message.n_frames++ * sizeof(void *));
    Profd__JitFrame *frame = answer->frames[0] = g_new(Profd__JitFrame, 1);
    profd__jit_frame__init(frame);
    frame->name = frame->signature = frame->file = NULL;
    return frame;
}

void answer_add_stub(struct answer *answer, const char *name)
{
    Profd__JitFrame *frame = answer_add_caller(answer);
    if (frame)
        frame->name = g_strdup(name);
}

void answer_finish(struct answer *answer, bool has_failed)
{
    if (has_failed) {
        drop_frames(answer);
        profd__jit_answer__init(&answer->message);
        answer->message.has_failed = true;
    } else if (answer->has_rule) {
        answer->message.rule = &answer->rule.rule;
    }
}
