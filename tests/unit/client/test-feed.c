/* Tests when top's feed asks again for a part of what it has. The test plays the daemon. */
#include <glib/gstdio.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "client/connection/feed.h"
#include "common/stream/chunk-writer.h"
#include "common/stream/framing.h"

#define START_NS (1000000 * NS_PER_S)

static struct feed_request seconds(int64_t since, int64_t until)
{
    return (struct feed_request){
        .range = {START_NS + since * NS_PER_S, START_NS + until * NS_PER_S}};
}

/* Answers with `range`, of which `thinned` is thinned. */
static void answer(int listener, struct feed *feed, struct range range, struct range thinned)
{
    feed_advance(feed, false);
    scoped_fd int fd = accept(listener, NULL, NULL);
    g_assert_cmpint(fd, >=, 0);
    g_autoptr(GByteArray) reply = g_byte_array_new();
    Profd__Header header = PROFD__HEADER__INIT;
    header.since_ns = range.since_ns;
    framing_append_header(reply, &header);

    scoped(profile) history = profile_new();
    struct event level = {.kind = EVENT_THINNED,
                          .cause = THINNED_LEVEL,
                          .time_ns = thinned.since_ns,
                          .duration_ns = thinned.until_ns - thinned.since_ns,
                          .value = 10 * NS_PER_S};
    g_array_append_val(history->batch->events, level);
    scoped(chunk_writer) writer = chunk_writer_new(0);
    chunk_writer_write(writer, history->dictionary, history->batch, reply);
    Profd__End end = PROFD__END__INIT;
    end.until_ns = range.until_ns;
    framing_append_end(reply, &end);
    g_assert_cmpint(write(fd, reply->data, reply->len), ==, reply->len);
    g_assert_true(feed_advance(feed, false));
}

static bool needs_loading(struct feed *feed, struct feed_request wanted)
{
    feed_want(feed, wanted);
    return feed_is_loading(feed);
}

static void test_only_a_thinned_part_is_read_again(void)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "%s/socket", folder);
    scoped_fd int listener = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
    g_assert_no_errno(bind(listener, (struct sockaddr *)&address, sizeof address));
    g_assert_no_errno(listen(listener, 1));

    scoped(feed) feed = feed_new(address.sun_path, NULL, FEED_SAMPLES);
    g_assert_true(needs_loading(feed, seconds(0, 3600)));
    answer(listener, feed, seconds(0, 3600).range, seconds(0, 3000).range);
    g_assert_false(needs_loading(feed, seconds(3100, 3200)));
    g_assert_false(needs_loading(feed, seconds(0, 3600)));
    g_assert_true(needs_loading(feed, seconds(100, 200)));

    /* If the part is still thinned, history has nothing finer. */
    answer(listener, feed, seconds(100, 200).range, seconds(100, 200).range);
    struct feed_request part = seconds(100, 200);
    g_assert_true(feed_has(feed, part));
    part.exact = true;
    g_assert_true(needs_loading(feed, part));
    g_unlink(address.sun_path);
    g_rmdir(folder);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/feed/thinned", test_only_a_thinned_part_is_read_again);
    return g_test_run();
}
