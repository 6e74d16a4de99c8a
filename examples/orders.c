/*
 * A small program to try profctl on; docs/guide.md profiles it. It loads orders, then starts a
 * child that prices them with a library loaded by dlopen(). -DTUNED selects a faster checksum.
 */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define ORDERS 200000
#define ORDER_BYTES 900
#define HEADER_BYTES 100
#define DAYS 300
/* Simulates fetching the day's rates. */
#define RATES_DELAY_US 300000

/* A program this small would otherwise be inlined into one function. */
#define NOT_INLINED __attribute__((noinline))

#ifdef TUNED
#define MODULUS 65536
#else
#define MODULUS 65521
#endif

static unsigned char order[ORDER_BYTES];

static NOT_INLINED uint32_t checksum(const unsigned char *bytes, int size)
{
    uint32_t sum = 1;
    for (int i = 0; i < size; i++) {
        sum = sum * 31 + bytes[i];
        sum %= MODULUS;
    }
    return sum;
}

static NOT_INLINED void read_header(int number)
{
    order[0] = (unsigned char)(checksum(order, HEADER_BYTES) + number);
}

static NOT_INLINED void read_body(void)
{
    order[1] = (unsigned char)checksum(order, ORDER_BYTES);
}

static NOT_INLINED void load_orders(void)
{
    for (int number = 0; number < ORDERS; number++) {
        read_header(number);
        read_body();
    }
}

static NOT_INLINED int price_orders(void)
{
    usleep(RATES_DELAY_US);
    void *library = dlopen("libm.so.6", RTLD_NOW);
    double (*discount)(double) = library ? dlsym(library, "exp") : NULL;
    if (!discount)
        return 1;
    double total = 0;
    for (int number = 0; number < ORDERS; number++)
        for (int day = 0; day < DAYS; day++)
            total += discount(-0.001 * day);
    printf("%d orders are worth %.0f\n", ORDERS, total);
    return 0;
}

int main(void)
{
    load_orders();
    if (fork() == 0) {
        prctl(PR_SET_NAME, "pricer");
        return price_orders();
    }
    int status;
    return wait(&status) < 0 || status != 0;
}
