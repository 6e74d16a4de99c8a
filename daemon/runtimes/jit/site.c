#include "daemon/runtimes/jit/site.h"

#include <glib.h>

void site_note_reading(struct site *site, uint64_t identity, epoch_id epoch, int64_t asked_ns,
                       int64_t answered_ns)
{
    if (site->is_read && site->identity == identity) {
        site->until_ns = MAX(site->until_ns, asked_ns);
    } else {
        site->from_ns = answered_ns;
        site->until_ns = asked_ns;
        site->proven_epoch = EPOCH_UNKNOWN;
    }
    site->is_read = true;
    site->identity = identity;
    site->read_ns = site->asked_ns = asked_ns;
    site->read_epoch = epoch;
}

/* What is on a stack is not freed within that epoch. So a reading in the same epoch, after the
 * sighting, is of the same code. A reading before the sighting is no such proof: the code may have
 * been dead already, and freed since. */
static bool is_proven_by_epoch(const struct site *site, struct sighting sighting)
{
    if (sighting.epoch == EPOCH_UNKNOWN ||
        (sighting.max_distance_ns &&
         ABS(sighting.time_ns - site->read_ns) > sighting.max_distance_ns))
        return false;
    return sighting.epoch == site->proven_epoch ||
           (site->read_epoch - sighting.epoch <= sighting.outlives_epoch &&
            sighting.time_ns <= site->read_ns);
}

enum site_verdict site_judge(struct site *site, struct sighting sighting)
{
    if (site->is_read && !site->identity)
        return SITE_VALID;
    if (site->is_read && is_proven_by_epoch(site, sighting)) {
        site->proven_epoch = sighting.epoch;
        site->from_ns = MIN(site->from_ns, sighting.time_ns);
        site->until_ns = MAX(site->until_ns, sighting.time_ns);
    }
    if (site->is_read && sighting.time_ns >= site->from_ns && sighting.time_ns <= site->until_ns)
        return SITE_VALID;
    return sighting.time_ns <= site->asked_ns ? SITE_LOST : SITE_UNREAD;
}
