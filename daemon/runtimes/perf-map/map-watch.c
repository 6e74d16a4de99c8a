#include "daemon/runtimes/perf-map/map-watch.h"

#include <glib.h>
#include <stdio.h>
#include <sys/inotify.h>

#include "common/scoped.h"
#include "daemon/os/path-fd.h"
#include "daemon/os/procfs/process.h"

#define WAKE_UPS_MAX 50

struct map_watch {
    int fd;
    sd_event_source *source;
    unsigned wake_ups; /* since the last sweep */
    map_written *written;
    void *context;
};

static int on_events(sd_event_source *source, int fd, uint32_t, void *context)
{
    struct map_watch *watches = context;
    _Alignas(struct inotify_event) char bytes[64 << 10];
    ssize_t size = read(fd, bytes, sizeof bytes);
    for (ssize_t at = 0; at < size;) {
        const struct inotify_event *event = (const void *)(bytes + at);
        uint32_t pid;
        if (event->len && sscanf(event->name, "perf-%9u.map", &pid) == 1)
            watches->written(watches->context, event->wd, pid);
        at += (ssize_t)(sizeof *event + event->len);
    }
    if (++watches->wake_ups >= WAKE_UPS_MAX)
        sd_event_source_set_enabled(source, SD_EVENT_OFF);
    return 0;
}

struct map_watch *map_watch_new(sd_event *loop, map_written *written, void *context)
{
    struct map_watch *watches = g_new(struct map_watch, 1);
    *watches =
        (struct map_watch){inotify_init1(IN_CLOEXEC | IN_NONBLOCK), NULL, 0, written, context};
    if (watches->fd >= 0 &&
        sd_event_add_io(loop, &watches->source, watches->fd, EPOLLIN, on_events, watches) >= 0)
        sd_event_source_set_priority(watches->source, SD_EVENT_PRIORITY_IMPORTANT);
    return watches;
}

void map_watch_free(struct map_watch *watches)
{
    sd_event_source_disable_unref(watches->source);
    fd_close(&watches->fd);
    g_free(watches);
}

int map_watch_descriptor(const struct map_watch *watches)
{
    return path_fd_duplicate(watches->fd);
}

int map_watch_add(int descriptor, int folder_fd)
{
    g_autofree char *path = procfs_path(0, "fd/%d", folder_fd);
    return inotify_add_watch(descriptor, path, IN_CLOSE_WRITE | IN_MOVED_TO | IN_ONLYDIR);
}

void map_watch_remove(struct map_watch *watches, int watch)
{
    inotify_rm_watch(watches->fd, watch);
}

void map_watch_sweep(struct map_watch *watches)
{
    if (watches->wake_ups >= WAKE_UPS_MAX)
        sd_event_source_set_enabled(watches->source, SD_EVENT_ON);
    watches->wake_ups = 0;
}
