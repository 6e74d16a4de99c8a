/* Which kernels BPF must not copy a stack on. */
#include <glib.h>

#include "daemon/capture/kernel-support.h"

static void test_can_freeze(void)
{
    static const struct {
        const char *release;
        const char *version;
        bool freezes;
    } kernels[] = {
        {"5.18.19", "#1 SMP", false},
        {"5.19", "#1 SMP", true},
        {"6.1.35", "#1 SMP", true},
        {"6.1.36", "#1 SMP", false},
        {"6.1.300-custom", "#1 SMP", false},
        {"6.2.0-39-generic", "#40-Ubuntu SMP", true},
        {"6.3.9-arch1-1", "#1 SMP", true},
        {"6.3.10", "#1 SMP", false},
        {"6.10.0-rc1", "#1 SMP", false},
        {"7.0.0", "#1 SMP", false},
        {"6.1.0-9-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1 (2023-05-08)", true},
        {"6.1.0-10-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.38-1 (2023-07-14)", false},
        {"6.2.5", "#1 SMP Debian custom", true},
        {"6.2.5", "#1 SMP Debian 12", true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(kernels); i++)
        if (kernel_can_freeze(kernels[i].release, kernels[i].version) != kernels[i].freezes)
            g_test_fail_printf("wrong about %s %s", kernels[i].release, kernels[i].version);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/kernel-support/can-freeze", test_can_freeze);
    return g_test_run();
}
