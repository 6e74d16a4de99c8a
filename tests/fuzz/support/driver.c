/* The entry points that libFuzzer calls. `fuzz-TARGET --seeds=FOLDER` writes the target's seeds,
 * and exits. */
#include "tests/fuzz/support/driver.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/os/log.h"
#include "tests/fuzz/support/target.h"

#define SEEDS_FLAG "--seeds="

const char *__asan_default_options(void);
const char *__ubsan_default_options(void);
/* The linker's --wrap replaces the real clocks with these functions. */
int64_t __wrap_clock_boot_ns(void);
int64_t __wrap_clock_epoch_ns(void);
int64_t __wrap_clock_unix_ns(void);

int64_t __wrap_clock_boot_ns(void)
{
    return FUZZ_BOOT_NS;
}

int64_t __wrap_clock_epoch_ns(void)
{
    return FUZZ_EPOCH_NS;
}

int64_t __wrap_clock_unix_ns(void)
{
    return FUZZ_NOW_NS;
}

/* A GLib critical ends in a trap, which libFuzzer would not notice. */
const char *__asan_default_options(void)
{
    return "handle_sigtrap=1:quarantine_size_mb=32:malloc_context_size=8";
}

const char *__ubsan_default_options(void)
{
    return "print_stacktrace=1";
}

static void write_seeds(const char *folder)
{
    g_autoptr(GPtrArray) seeds = g_ptr_array_new_with_free_func((GDestroyNotify)g_byte_array_unref);
    target.seed(seeds);
    for (guint i = 0; i < seeds->len; i++) {
        const GByteArray *seed = seeds->pdata[i];
        g_autofree char *path = g_strdup_printf("%s/seed-%03u", folder, i);
        g_autoptr(GError) error = NULL;
        g_file_set_contents_full(path, (const char *)seed->data, seed->len,
                                 G_FILE_SET_CONTENTS_NONE, 0644, &error);
        g_assert_no_error(error);
    }
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    log_set_threshold(LOG_EMERG);
    setlocale(LC_CTYPE, "C.UTF-8");
    /* This time zone has daylight saving time, and needs no zoneinfo file. */
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    if (*argc == 2 && g_str_has_prefix((*argv)[1], SEEDS_FLAG)) {
        write_seeds((*argv)[1] + strlen(SEEDS_FLAG));
        exit(EXIT_SUCCESS);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    target.run((struct input){bytes, size});
    return 0;
}
