#include "daemon/server/control-requests.h"

#include <string.h>

#include "common/clock.h"
#include "common/mark-ring.h"
#include "daemon/os/log.h"
#include "proto/stream.pb-c.h"

static void finish(struct connection *connection, int64_t time_ns, bool unchanged)
{
    Profd__Done done = PROFD__DONE__INIT;
    done.time_ns = time_ns + clock_epoch_ns();
    done.unchanged = unchanged;
    Profd__Record record = PROFD__RECORD__INIT;
    record.kind_case = PROFD__RECORD__KIND_DONE;
    record.done = &done;
    connection_finish(connection, &record);
}

void control_request_mark(struct connection *connection, struct recorder *recorder,
                          const Profd__MarkRequest *request)
{
    const ProtobufCBinaryData *bytes = &request->name;
    if (!bytes->len || bytes->len > MARK_NAME_MAX_BYTES || memchr(bytes->data, '\0', bytes->len)) {
        connection_fail(connection, "a mark's name is text of 1 to %d bytes: choose another",
                        MARK_NAME_MAX_BYTES);
        return;
    }
    g_autoptr(GError) error = NULL;
    if (!account_charge_mark(connection_account(connection), &error)) {
        connection_fail(connection, "%s", error->message);
        return;
    }
    g_autofree char *name = g_strndup((const char *)bytes->data, bytes->len);
    finish(connection, recorder_mark(recorder, name, connection_peer(connection)->uid), false);
}

void control_request_set_suspended(struct connection *connection, struct recorder *recorder,
                                   bool suspended)
{
    const struct peer *peer = connection_peer(connection);
    if (!peer->privileged) {
        connection_fail(connection, "only root and group profd may %s sampling: run it with sudo",
                        suspended ? "suspend" : "resume");
        return;
    }
    bool unchanged = recorder_state(recorder).suspension.is_on == suspended;
    if (!unchanged) {
        recorder_set_suspended(recorder, suspended);
        log_line(LOG_NOTICE, "user %u %s sampling", peer->uid, suspended ? "suspended" : "resumed");
    }
    finish(connection, recorder_state(recorder).suspension.changed_ns, unchanged);
}
