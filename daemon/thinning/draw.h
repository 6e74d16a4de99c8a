/* Replaces some samples by fewer and heavier ones, with the same totals. */
#pragma once

#include "common/stream/batch.h"

/*
 * Appends up to `wanted` of the samples to `out`, which share the weight, count and stolen time of
 * all of them. The samples' weights are laid end to end, and drawn at equal steps, starting at the
 * fraction `offset` of a step. With a random `offset`, each sample's expected weight is its own.
 * Any run of adjacent samples keeps its weight to within one step.
 */
void draw_samples(const struct sample *samples, size_t count, size_t wanted, double offset,
                  GArray *out);
