/* An interpreter that dispatches by computed goto and by a jump table, for 0.3 s of CPU time. */
#include "../spin.h"

static volatile int result;
static volatile unsigned char program[] = {0, 1, 2, 3, 4, 5};

/* A rule that takes a jump for a tail call finds this return address on top of the stack. */
#define PLANT_DECOY()                                                \
    void *volatile decoys[4] = {decoy(), decoy(), decoy(), decoy()}; \
    (void)decoys

FRAME static void *decoy(void)
{
    return __builtin_return_address(0);
}

FRAME static void by_goto(void)
{
    static void *const labels[] = {&&add, &&add, &&twice, &&add, &&twice, &&end};
    PLANT_DECOY();
    const volatile unsigned char *next = program;
    goto *labels[*next++];
add:
    result += 3;
    goto *labels[*next++];
twice:
    result = result / 2;
    goto *labels[*next++];
end:
    result = 0;
}

FRAME static void by_table(void)
{
    PLANT_DECOY();
    for (const volatile unsigned char *next = program;; next++) {
        switch (*next) {
        case 0:
            result += 3;
            break;
        case 1:
            result ^= 5;
            break;
        case 2:
            result *= 7;
            break;
        case 3:
            result -= 11;
            break;
        case 4:
            result /= 13;
            break;
        default:
            return;
        }
    }
}

FRAME int main(void)
{
    while (thread_seconds() < 0.3) {
        for (int i = 0; i < 10000; i++) {
            by_goto();
            by_table();
        }
    }
    return 0;
}
