/*
 * host SCRIPT...: a program that embeds Python. It is linked with libpython, unless LIBRARY names
 * one to load. It then makes EARLIER_KEYS pthread keys first, and works for a while with them.
 */
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>

#include "../spin.h"

typedef int python_main(int argc, char **argv);

FRAME static void host_works(void)
{
    SPIN(0.05);
}

#ifdef LIBRARY
static python_main *find_python(void)
{
    static int values[EARLIER_KEYS];
    for (int i = 0; i < EARLIER_KEYS; i++) {
        pthread_key_t key;
        if (pthread_key_create(&key, NULL) || pthread_setspecific(key, &values[i]))
            errx(1, "cannot make a key");
    }
    host_works();
    void *library = dlopen(LIBRARY, RTLD_NOW | RTLD_GLOBAL);
    if (!library)
        errx(1, "%s", dlerror());
    return dlsym(library, "Py_BytesMain");
}
#else
python_main Py_BytesMain;

static python_main *find_python(void)
{
    return Py_BytesMain;
}
#endif

FRAME static int host_runs_python(int argc, char **argv)
{
    return find_python()(argc, argv);
}

FRAME int main(int argc, char **argv)
{
    host_works();
    return host_runs_python(argc, argv);
}
