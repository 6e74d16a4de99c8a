/* plugin-host LIBRARY: a second of CPU time in before_plugin, then half of one in the library.
 * Built with -DPLUGIN, it is that library. */
#include <dlfcn.h>

#include "spin.h"

#ifdef PLUGIN
void plugin_work(void);

FRAME void plugin_work(void)
{
    SPIN(0.5);
}
#else
static FRAME void before_plugin(void)
{
    SPIN(1);
}

FRAME int main(int argc, char **argv)
{
    before_plugin();
    void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
    void (*work)(void) = library ? (void (*)(void))dlsym(library, "plugin_work") : NULL;
    if (!work)
        return 1;
    work();
    return 0;
}
#endif
