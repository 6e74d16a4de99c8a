/* matrices SECONDS ROUTINE...: gives each of OpenBLAS's routines a share of the CPU time. */
#include <stdlib.h>
#include <string.h>

#include "../spin.h"

#define SIDE 203

/* Fortran's interface takes every argument by reference. */
void sgemm_(), dgemm_(), cgemm_(), zgemm_(), dtrsm_(), strmm_(), dgemv_(), zaxpy_();

static double a[2 * SIDE * SIDE], b[2 * SIDE * SIDE], c[2 * SIDE * SIDE];

FRAME static void compute(const char *routine)
{
    int n = SIDE, all = SIDE * SIDE, step = 1;
    double real[2] = {1};
    float single[2] = {1};
    if (strcmp(routine, "sgemm") == 0)
        sgemm_("N", "N", &n, &n, &n, single, a, &n, b, &n, single, c, &n);
    else if (strcmp(routine, "dgemm") == 0)
        dgemm_("N", "N", &n, &n, &n, real, a, &n, b, &n, real, c, &n);
    else if (strcmp(routine, "cgemm") == 0)
        cgemm_("N", "T", &n, &n, &n, single, a, &n, b, &n, single, c, &n);
    else if (strcmp(routine, "zgemm") == 0)
        zgemm_("T", "N", &n, &n, &n, real, a, &n, b, &n, real, c, &n);
    else if (strcmp(routine, "dtrsm") == 0)
        dtrsm_("L", "U", "N", "U", &n, &n, real, a, &n, b, &n);
    else if (strcmp(routine, "strmm") == 0)
        strmm_("R", "L", "N", "U", &n, &n, single, a, &n, b, &n);
    else if (strcmp(routine, "dgemv") == 0)
        dgemv_("T", &n, &n, real, a, &n, b, &step, real, c, &step);
    else if (strcmp(routine, "zaxpy") == 0)
        zaxpy_(&all, real, a, &step, c, &step);
    else
        abort();
}

FRAME int main(int argc, char **argv)
{
    for (int i = 2; i < argc; i++)
        for (double end = thread_seconds() + atof(argv[1]) / (argc - 2); thread_seconds() < end;)
            compute(argv[i]);
    return 0;
}
