#include <string.h>

#include "daemon/symbolize/worker/worker.h"

int main(int argc, char **argv)
{
    if (argc == 3 && strcmp(argv[1], WORKER_FLAG) == 0)
        return worker_main(argv[2]);
    return 1;
}
