#include "daemon/thinning/level.h"

#include "common/protocol.h"

#define MINUTE_NS (60 * NS_PER_S)
#define HOUR_NS (60 * MINUTE_NS)

/* A cell grows about as fast as the ratio, so that the one sample which each process keeps in each
 * cell is a similar part of every level. */
const struct level levels[LEVEL_COUNT] = {
    {1, TOTAL_PERIOD_NS, 1},    {32, TOTAL_PERIOD_NS, 1.25},  {128, 30 * NS_PER_S, 2},
    {512, 2 * MINUTE_NS, 8},    {2048, 10 * MINUTE_NS, 40},   {8192, HOUR_NS, 200},
    {32768, 6 * HOUR_NS, 1000}, {131072, 24 * HOUR_NS, 5000},
};
