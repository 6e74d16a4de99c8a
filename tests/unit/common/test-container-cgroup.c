/* Finds containers in the cgroup paths that each runtime makes. */
#include <glib.h>
#include <string.h>

#include "common/container-cgroup.h"
#include "common/container-id.h"

#define ID "3f2a1b9c0d12e4f5a6b7c8d9e0f1a2b3c4d5e6f708192a3b4c5d6e7f80910a1b"
#define OUTER "aa00bb11cc22dd33ee44ff5500112233445566778899aabbccddeeff01234567"
#define USER "/user.slice/user-1000.slice/user@1000.service"
#define POD "pod5e0c7b1a-92d4-4c6f-8a3e-0b1d2f3a4c5e"
#define POD_SLICE "kubepods-burstable-pod5e0c7b1a_92d4_4c6f_8a3e_0b1d2f3a4c5e.slice"
#define PODS "/kubepods.slice/kubepods-burstable.slice/" POD_SLICE

static const struct {
    const char *path;
    const char *id;
    unsigned depth;
} cases[] = {
    {"/system.slice/docker-" ID ".scope", ID, 1},
    {"/docker/" ID, ID, 1},
    {"/ecs/0123456789abcdef0123456789abcdef/" ID, ID, 1},
    {USER "/user.slice/docker-" ID ".scope", ID, 1},
    {"/system.slice/nerdctl-" ID ".scope", ID, 1},
    {PODS "/cri-containerd-" ID ".scope", ID, 1},
    {"/kubepods/burstable/" POD "/" ID, ID, 1},
    {"/system.slice/containerd.service/" POD_SLICE ":cri-containerd:" ID, ID, 1},
    {PODS "/crio-" ID ".scope/container", ID, 1},
    {"/kubepods/" POD "/crio-" ID, ID, 1},
    {"/machine.slice/libpod-" ID ".scope/container", ID, 1},
    {"/machine.slice/machine-libpod_pod_" OUTER ".slice/libpod-" ID ".scope", ID, 1},
    {"/libpod_parent/" OUTER "/libpod-" ID, ID, 1},
    {"/system.slice/shop.service/libpod-payload-" ID, ID, 1},
    {USER "/user.slice/libpod-" ID ".scope/container", ID, 1},
    {"/system.slice/runc-web.scope", "web", 1},
    {"/lxc.payload.web", "web", 1},
    {"/lxc.payload.web/system.slice/nginx.service", "web", 1},
    {"/lxc.payload/web/init.scope", "web", 1},
    {"/lxc/101/ns/system.slice/cron.service", "101", 1},
    {"/machine.slice/machine-web\\x2dfront.scope/payload", "web-front", 1},
    {"/machine.slice/systemd-nspawn@web.service/payload/system.slice/cron.service", "web", 1},
    {"/machine.slice/web.scope/payload", "web", 1},
    /* The daemon's cgroup namespace hides the start of the path. */
    {"/../docker-" ID ".scope", ID, 1},
    {"/docker/" ID "/docker/" ID "/init.scope", ID, 1},
    {"/system.slice/docker-" OUTER ".scope/kubelet.slice/cri-containerd-" ID ".scope", ID, 2},
    {"/lxc.payload.web/system.slice/docker-" ID ".scope", ID, 2},
    {"/docker/" OUTER "/libpod_parent/conmon", OUTER, 1},

    {"", NULL, 0},
    {"/", NULL, 0},
    {"/system.slice/docker.service", NULL, 0},
    {"/system.slice/containerd.service", NULL, 0},
    {PODS, NULL, 0},
    {PODS "/crio-conmon-" ID ".scope", NULL, 0},
    {"/kubepods/" POD "/crio-conmon-" ID, NULL, 0},
    {"/machine.slice/libpod-conmon-" ID ".scope", NULL, 0},
    {"/libpod_parent/" OUTER "/conmon", NULL, 0},
    {"/system.slice/shop.service/runtime", NULL, 0},
    /* Podman's health check, and one of Docker's mounts. */
    {"/system.slice/" ID ".service", NULL, 0},
    {"/system.slice/var-lib-docker-containers-" ID "-shm.mount", NULL, 0},
    {"/lxc.monitor.web", NULL, 0},
    {"/lxc.monitor/101", NULL, 0},
    {"/lxc.payload.", NULL, 0},
    {"/system.slice/lxc.service", NULL, 0},
    {"/machine.slice/systemd-nspawn@web.service/supervisor", NULL, 0},
    {"/machine.slice/machine-qemu\\x2d1\\x2dweb.scope/libvirt/vcpu0", NULL, 0},
    {"/system.slice/shop.service/payload", NULL, 0},
    {"/docker/0" ID, NULL, 0},
};

static void test_runtimes(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_test_message("%s", cases[i].path);
        struct cgroup_container found = cgroup_container_find(cases[i].path);
        g_autofree char *tagged = found.id;
        g_autofree char *id = tagged ? container_id_without_tag(tagged) : NULL;
        g_assert_cmpstr(id, ==, cases[i].id);
        g_assert_cmpuint(found.depth, ==, cases[i].depth);
    }
}

static bool is_one_container(const char *path, const char *other_path)
{
    g_autofree char *id = cgroup_container_find(path).id;
    g_autofree char *other = cgroup_container_find(other_path).id;
    return strcmp(id, other) == 0;
}

static void test_a_copied_id_is_another_container(void)
{
    const char *real = "/system.slice/docker-" ID ".scope";
    g_assert_true(is_one_container(real, "/system.slice/docker-" ID ".scope/init.scope"));
    g_assert_false(is_one_container(real, USER "/docker-" ID ".scope"));
    g_assert_false(is_one_container(real, "/docker/" OUTER "/" ID));
    g_assert_false(is_one_container(real, "/lxc.payload." ID));

    const char *rootless = USER "/user.slice/libpod-" ID ".scope";
    g_assert_true(is_one_container(rootless, USER "/user.slice/libpod-" ID ".scope/container"));
    g_assert_false(is_one_container(rootless, "/user.slice/user-1001.slice/user@1001.service" USER
                                              "/user.slice/libpod-" ID ".scope"));
    g_assert_false(is_one_container("/lxc.payload.web", USER "/lxc.payload.web"));
    g_assert_false(is_one_container("/lxc.payload.web", "/machine.slice/web.scope/payload"));
}

static void test_a_name_is_limited(void)
{
    g_autofree char *name = g_strnfill(240, 'n');
    g_autofree char *path = g_strconcat("/lxc.payload.", name, NULL);
    g_autofree char *longer = g_strconcat(path, "2", NULL);
    g_autofree char *id = cgroup_container_find(path).id;
    g_autofree char *shown = container_id_shorten(id);
    g_assert_cmpuint(strlen(shown), ==, 64);
    g_assert_false(is_one_container(path, longer));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/container-cgroup/runtimes", test_runtimes);
    g_test_add_func("/container-cgroup/copied-id", test_a_copied_id_is_another_container);
    g_test_add_func("/container-cgroup/name-is-limited", test_a_name_is_limited);
    return g_test_run();
}
