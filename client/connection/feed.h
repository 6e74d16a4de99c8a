/*
 * A range of history, kept up to date for a display that must never wait. To follow the present it
 * joins history to a live stream at the instant when that began. It does so afresh from time to
 * time, which bounds its memory, and whenever the daemon has gone away.
 */
#pragma once

#include "client/filter/time-spec.h"
#include "client/model/profile.h"
#include "common/selection.h"
#include "common/stream/detail.h"

/* Borrows `socket_path` and `selection`. */
struct feed *feed_new(const char *socket_path, const struct selection *selection,
                      enum detail detail);
void feed_free(struct feed *feed);
DEFINE_SCOPED(feed, feed_free)

/* Asks for a range, unless it is at hand. To `follow`, only its length counts. An empty range asks
 * for nothing. */
void feed_want(struct feed *feed, struct range range, bool follow);

/* Takes in what has arrived, but live samples only if `refresh`. True when the profile has changed
 * or been replaced, which ends the life of its views. Call it about once a second at least. */
bool feed_advance(struct feed *feed, bool refresh);

/* The latest that came whole, or NULL. */
const struct profile *feed_profile(const struct feed *feed);
/* Whether that falls short of what is wanted. */
bool feed_is_loading(const struct feed *feed);
/* Why the last attempt failed, or NULL. There will be another. */
const char *feed_problem(const struct feed *feed);
/* For poll(); -1 while no reply is awaited. */
int feed_fd(const struct feed *feed);
