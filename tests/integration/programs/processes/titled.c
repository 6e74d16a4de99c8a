/* Sets its title as nginx does, and forks a child that keeps that title for a while. Each process
 * spins in a function that is named after the title that it has set. */
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../spin.h"

static void set_title(char **argv, const char *title)
{
    strncpy(argv[0], title, strlen(argv[0]) + strlen(argv[1]) + 2);
}

static FRAME void as_master(void)
{
    SPIN(0.1);
}

static FRAME void as_nothing(void)
{
    SPIN(0.1);
}

static FRAME void as_worker(void)
{
    SPIN(0.4);
}

/* The argument makes room for the title. */
int main(int argc, char **argv)
{
    if (argc < 2)
        return 2;
    set_title(argv, "nginx: master process");
    as_master();
    if (fork()) {
        wait(NULL);
        return 0;
    }
    as_nothing();
    set_title(argv, "nginx: worker process");
    as_worker();
    return 0;
}
