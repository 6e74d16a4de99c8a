/* Constants that the daemon and its clients must agree on, and that proto/ cannot express. */
#pragma once

#include "common/clock.h"

/* libprofd repeats these two definitions, because mark-ring.h is the only header of common/ that it
 * includes. */
#define DEFAULT_SOCKET "/run/profd/socket"
#define SOCKET_VARIABLE "PROFD_SOCKET"

#define FREQUENCY_MAX_HZ 10000
/* The sampling rate of `record` and `attach` without --frequency. */
#define FOLLOW_DEFAULT_HZ 999

/* History keeps one EVENT_TOTAL for each process and each period of this length. */
#define TOTAL_PERIOD_NS (10 * NS_PER_S)
/* To draw a longer range of history than this, a client asks for totals instead of samples. */
#define TIMELINE_SAMPLES_MAX_NS (600 * NS_PER_S)
