/* Fast random numbers. The whole state is one integer, so any hash can seed a sequence. */
#pragma once

#include <math.h>
#include <stdint.h>

static inline uint64_t hash_pair(uint64_t left, uint64_t right)
{
    uint64_t bits =
        (left + 1) * UINT64_C(0x9e3779b97f4a7c15) + right * UINT64_C(0xd1342543de82ef95);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

/* Returns a number from 0 to below 1. */
static inline double hash_fraction(uint64_t hash)
{
    return (double)(int64_t)(hash >> 11) * 0x1p-53;
}

static inline double random_fraction(uint64_t *state)
{
    return hash_fraction(hash_pair(++*state, 0));
}

static inline int64_t random_below(uint64_t *state, int64_t limit)
{
    return (int64_t)(random_fraction(state) * (double)limit);
}

/* Rounds up or down, so that the mean of the results is `mean`. */
static inline int64_t random_round(uint64_t *state, double mean)
{
    return (int64_t)(mean + random_fraction(state));
}

static inline double random_exponential(uint64_t *state, double mean)
{
    return -mean * log(1 - random_fraction(state));
}
