/* Chooses the labels that push gives to processes in and outside containers. */
#include <glib.h>

#include "client/model/workload-name.h"
#include "client/push/series-key.h"
#include "common/clock.h"

#define ID "3f2a1b9c0d12e4f5a6b7c8d9e0f1a2b3c4d5e6f708192a3b4c5d6e7f80910a1b"
#define DOCKER "/system.slice/docker-" ID ".scope"
#define LONG "a-service-with-a-name-that-goes-on-for-far-too-long"

static void test_workload_names(void)
{
    static const char *const cases[][2] = {
        {"shop-7d9f8b6c5d-x2k4p", "shop"},
        {"shop-v2-5b8c9d7f-zzzzz", "shop-v2"},
        {"node-exporter-q7wxm", "node-exporter"},
        {"nginx-https-q7wxm", "nginx-https"},
        {"backup-29315520-7hbnw", "backup"},
        {"backup-1609459200-7hbnw", "backup"},
        {"backup-29315520-3", "backup-3"},
        {"shop-7d9f8b6c5d-x2k4p.shops.default.svc.cluster.local",
         "shop.shops.default.svc.cluster.local"},
        {LONG "-7d9f8bx2k4p", LONG},
        {LONG "-293155x2k4p", LONG},
        {LONG "-indeedx2k4p", LONG "-indeed"},
        {"shop-web-run-3f2a1b9c0d12", "shop-web-run"},
        {"shop_web_1_3f2a1b9c0d12", "shop_web_1"},
        {"3f2a1b9c0d12_shop_web_1", "shop_web_1"},
        {"web.1.x8kq0z3v7m2n5b1c9d4f6g0hj", "web.1"},
        {"job-5e0c7b1a-92d4-4c6f-8a3e-0b1d2f3a4c5e", "job"},
        {"3f2a1b9c0d12", ""},
        {"ip-10-0-3-17.ec2.internal", ""},
        {"localhost", ""},
        {"", ""},
    };
    static const char *const chosen[] = {"web",       "db-0",        "shop-web-1", "redis-cache",
                                         "cafe-feed", "nginx-https", "\xff\n"};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = workload_name_of_host(cases[i][0]);
        g_assert_cmpstr(name, ==, cases[i][1]);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(chosen); i++) {
        g_autofree char *name = workload_name_of_host(chosen[i]);
        g_assert_cmpstr(name, ==, chosen[i]);
    }
}

struct example {
    const char *cgroup;
    const char *host_name; /* NULL outside containers */
    const char *label;
    int age_s;
    bool is_init;
};

/* Returns "SERVICE|UNIT|CONTAINER" for a process that is named by its label's first word. */
static char *describe(struct example example)
{
    scoped(dictionary) dictionary = dictionary_new();
    const char *label = example.label ?: "java shop.jar";
    g_autofree char *name = g_strndup(label, strcspn(label, " :"));
    struct process_entry process = {
        .name = dictionary_add_string(dictionary, name),
        .label = dictionary_add_string(dictionary, label),
        .cgroup = dictionary_add_string(dictionary, example.cgroup),
        .container = dictionary_add_string(dictionary, example.host_name ? ID : NULL),
        .host_name = dictionary_add_string(dictionary, example.host_name),
        .nested[0].id = example.is_init ? 1 : 20,
    };
    struct series_key key = series_key_of(dictionary, dictionary_add_process(dictionary, &process),
                                          example.age_s * NS_PER_S);
    g_assert_cmpuint(key.process, ==, process.name);
    return g_strjoin("|", dictionary_string(dictionary, key.service),
                     dictionary_string(dictionary, key.unit),
                     dictionary_string(dictionary, key.container), NULL);
}

#define EXPECT(expected, ...)                                                     \
    do {                                                                          \
        g_autofree char *key = describe((struct example){.cgroup = __VA_ARGS__}); \
        g_assert_cmpstr(key, ==, expected);                                       \
    } while (0)

static void test_outside_containers(void)
{
    EXPECT("shop|shop.service|", "/system.slice/shop.service", .age_s = 60);
    EXPECT("java|session-3.scope|", "/user.slice/session-3.scope", .age_s = 60);
    EXPECT("java||", "/", .age_s = 60);
    EXPECT("conmon|crio-conmon.scope|", "/crio-conmon-" ID ".scope", .label = "conmon");
}

static void test_containers(void)
{
    EXPECT("shop||shop", DOCKER, .host_name = "shop-7d9f8b6c5d-x2k4p");
    EXPECT("shop|containerd.service|shop",
           "/system.slice/containerd.service/kubepods.slice:cri-containerd:" ID,
           .host_name = "shop-x2k4p");
    EXPECT("nginx|nginx.service|box", "/lxc.payload.box/system.slice/nginx.service",
           .host_name = "box");
    EXPECT("shop|shop.service|", "/system.slice/shop.service/libpod-payload-" ID,
           .host_name = "web");
    EXPECT("shop|shop.service|", "/system.slice/shop.service", .host_name = "web");
    EXPECT("podman-shop|podman-shop.service|", "/podman-shop.service/libpod-payload-" ID,
           .host_name = "web");
    EXPECT("docker.shop|docker.shop.service|", "/docker.shop.service", .host_name = "web");
    EXPECT("snap.shop.api|snap.shop.api.service|", "/snap.shop.api.service", .host_name = "web");
}

static void test_labels_of_lasting_programs(void)
{
    EXPECT("java shop.jar||", DOCKER, .host_name = "3f2a1b9c0d12", .is_init = true);
    EXPECT("java shop.jar||", DOCKER, .host_name = "", .age_s = 60);
    EXPECT("python3||", DOCKER, .host_name = "", .label = "python3 tmp8x1.py", .age_s = 1);
    EXPECT("cc1plus||", DOCKER, .host_name = "", .label = "cc1plus parser.cc", .age_s = 60);
    EXPECT("php-fpm||", DOCKER, .host_name = "", .label = "php-fpm: pool", .age_s = 60);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/series-key/workload-names", test_workload_names);
    g_test_add_func("/series-key/outside-containers", test_outside_containers);
    g_test_add_func("/series-key/containers", test_containers);
    g_test_add_func("/series-key/labels-of-lasting-programs", test_labels_of_lasting_programs);
    return g_test_run();
}
