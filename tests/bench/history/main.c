/*
 * Writes the history of an invented busy machine, ending now; docs/history.md says how it is made.
 * Each level's own stretch is written by a process of its own, in a folder of its own, and the
 * files are then put together. Standard output describes the result, a fact on each line.
 */
#include <fcntl.h>
#include <glib/gstdio.h>
#include <inttypes.h>
#include <math.h>
#include <sys/wait.h>

#include "common/error.h"
#include "daemon/thinning/level.h"
#include "tests/bench/history/recording.h"
#include "tests/bench/history/services.h"

#define USAGE                                                                                    \
    "usage: synthetic-history EMPTY_DIR HOURS CPUS [REACH...]\n"                                 \
    "Each REACH says how many hours a level reaches back, from level 0 on, and the next level\n" \
    "gets the rest. The default is 2.2 26 50 120. HOURS and CPUS may be up to 1000.\n"

/* The newest segment is this long and stays raw, like one that the daemon is about to end. */
#define LAST_SEGMENT_NS (58 * NS_PER_S)
/* The daemon's defaults for the two ages shape its rewrites. Nothing must expire here, though. */
#define RETENTION_MIN_NS (30 * DAY_NS)
#define DETAIL_MIN_NS DAY_NS
/* The ranges that are tallied start this much later than their names say. So the longest lies
 * within 30 days of history, and none starts where a segment does. */
#define RANGE_INSET_NS (2 * MINUTE_NS + 4300 * NS_PER_MS)

static const struct {
    const char *name;
    int64_t length_ns;
} ranges[] = {{"hour", HOUR_NS}, {"day", DAY_NS}, {"month", 30 * DAY_NS}};

struct request {
    const char *directory;
    struct invented_machine machine;
    int64_t until_ns;
    struct stretch stretches[LEVEL_COUNT]; /* where each level is the finest one */
};

static struct stretch range_at(const struct request *request, size_t position)
{
    return (struct stretch){request->until_ns - ranges[position].length_ns + RANGE_INSET_NS,
                            request->until_ns};
}

/* Returns 0 if the text is no number of hours. */
static int64_t parse_minutes(const char *hours_text)
{
    char *end;
    double hours = g_ascii_strtod(hours_text, &end);
    return !*end && hours > 0 && hours <= 1000 ? MAX(llround(hours * 60), 1) : 0;
}

static bool parse_request(int argc, char **argv, struct request *request)
{
    static const char *const default_reaches[] = {"2.2", "26", "50", "120", NULL};
    uint64_t cpu_count;
    int64_t minutes = argc >= 4 && argc < 4 + LEVEL_COUNT ? parse_minutes(argv[2]) : 0;
    if (!minutes || !g_ascii_string_to_unsigned(argv[3], 10, 1, 1000, &cpu_count, NULL))
        return false;
    int64_t now_ns = cell_start_ns(clock_unix_ns(), NS_PER_S);
    int64_t epoch_ns = cell_start_ns(now_ns - minutes * MINUTE_NS - DAY_NS, DAY_NS);
    int64_t last_ns = now_ns - epoch_ns - LAST_SEGMENT_NS;
    *request = (struct request){
        argv[1],
        {{.cpu_count = cpu_count, .frequency_hz = FREQUENCY_HZ, .has_waits = true},
         epoch_ns,
         last_ns - (minutes - 1) * MINUTE_NS},
        .until_ns = now_ns - epoch_ns,
    };
    request->machine.facts.boot_id.qwords[0] = now_ns;

    const char *const *reaches = argc > 4 ? (const char *const *)&argv[4] : default_reaches;
    int64_t until_ns = last_ns;
    for (unsigned level = 0; level < LEVEL_COUNT; level++) {
        int64_t reach = *reaches ? parse_minutes(*reaches++) : minutes;
        int64_t since_ns = last_ns - (MIN(reach, minutes) - 1) * MINUTE_NS;
        if (!reach || since_ns > until_ns)
            return false;
        request->stretches[level] = (struct stretch){since_ns, until_ns};
        until_ns = since_ns;
    }
    return true;
}

/* A line is printed in one write, so the lines of several processes do not mix. */
static void print_results(const struct recording *recording, struct stretch time, unsigned level)
{
    printf("stretch %u %" PRId64 " %" PRId64 " %" PRId64 "\n", level,
           time.since_ns + recording->machine->epoch_ns,
           time.until_ns + recording->machine->epoch_ns, recording->rewrite_cpu_ns);
    for (guint i = 0; i < recording->tallies->len; i++)
        tally_print(recording->tallies->pdata[i]);
}

static bool record(const struct request *request, const char *directory, struct stretch time,
                   unsigned level, GError **error)
{
    int64_t age_ns = clock_unix_ns() - request->machine.epoch_ns + HOUR_NS;
    struct store_options options = {
        directory,
        MAX(RETENTION_MIN_NS, age_ns - request->machine.since_ns),
        MAX(DETAIL_MIN_NS, age_ns - request->stretches[0].since_ns),
        UINT64_MAX,
        request->machine.facts.cpu_count,
        FREQUENCY_HZ,
        .is_thinned = true,
    };
    g_autoptr(GPtrArray) tallies = g_ptr_array_new_with_free_func((GDestroyNotify)tally_free);
    for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++)
        if (!stretch_is_empty(stretch_overlap(range_at(request, i), time)))
            g_ptr_array_add(tallies, tally_new(ranges[i].name, range_at(request, i)));
    scoped(archive) archive = archive_open(&options, error);
    if (!archive)
        return false;
    scoped_fd int directory_fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct recording recording = {&request->machine, directory, directory_fd, archive, tallies, 0};
    if (!(level ? recording_add_drawn(&recording, time, level, error)
                : recording_add_detail(&recording, time, error)))
        return false;
    print_results(&recording, time, level);
    return true;
}

static bool move_segments(const char *from, const char *to, GError **error)
{
    g_autoptr(GDir) folder = g_dir_open(from, 0, error);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        g_autofree char *old_path = g_build_filename(from, name, NULL);
        g_autofree char *new_path = g_build_filename(to, name, NULL);
        if (g_str_has_suffix(name, ".profd") ? g_rename(old_path, new_path) : g_remove(old_path))
            return error_set(error, ERROR_FAILED, "cannot move %s: %s", old_path,
                             g_strerror(errno));
    }
    g_rmdir(from);
    return folder;
}

static int record_apart(const struct request *request, unsigned level)
{
    g_autofree char *folder = g_strdup_printf("%s/level%u", request->directory, level);
    g_autoptr(GError) error = NULL;
    if (record(request, folder, request->stretches[level], level, &error) &&
        move_segments(folder, request->directory, &error))
        return 0;
    g_printerr("synthetic-history: %s\n", error->message);
    return 1;
}

static bool record_stretches(const struct request *request)
{
    bool is_done = true;
    for (unsigned level = 0; level < LEVEL_COUNT; level++) {
        pid_t pid = stretch_is_empty(request->stretches[level]) ? 1 : fork();
        if (!pid)
            _exit(record_apart(request, level));
        is_done &= pid > 0;
    }
    for (int status; wait(&status) > 0;)
        is_done &= status == 0;
    return is_done;
}

int main(int argc, char **argv)
{
    struct request request;
    if (!parse_request(argc, argv, &request)) {
        g_printerr(USAGE);
        return 2;
    }
    setlinebuf(stdout);
    g_mkdir(request.directory, 0700);
    g_autoptr(GDir) folder = g_dir_open(request.directory, 0, NULL);
    if (!folder || g_dir_read_name(folder)) {
        g_printerr("synthetic-history: %s is not an empty directory\n", request.directory);
        return 1;
    }
    g_autoptr(GError) error = NULL;
    struct stretch last = {request.until_ns - LAST_SEGMENT_NS, request.until_ns};
    if (!record_stretches(&request) || !record(&request, request.directory, last, 0, &error)) {
        g_printerr("synthetic-history: %s\n", error ? error->message : "history is incomplete");
        return 1;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++)
        printf("range %s %" PRId64 " %" PRId64 "\n", ranges[i].name,
               range_at(&request, i).since_ns + request.machine.epoch_ns,
               range_at(&request, i).until_ns + request.machine.epoch_ns);
    for (const struct service *service = services; service->name; service++)
        if (service->kind == SERVICE_QUIET)
            printf("pid %s %u\n", service->name, services_find_pid(service->name));
    return 0;
}
