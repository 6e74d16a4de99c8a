/*
 * A render loop that annotates its own profile: cc -O2 -g -pthread render-loop.c -lprofd -lm
 *
 * Most frames are quick. A few rebuild the shadows, and a few wait for a thread that loads
 * textures. The debug overlay is of no interest, so it is drawn with profiling suspended.
 */
#include <math.h>
#include <profd.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>

#define FRAMES 180
#define FRAMES_IN_A_LEVEL 90

/* Gives each function its own stack frame, as it would have in a larger program. */
#define STEP __attribute__((noinline)) static

static pthread_mutex_t textures = PTHREAD_MUTEX_INITIALIZER;

/* Stands in for real work. */
#define WORK(thousands)                                \
    for (int i = 1; i <= (thousands)*1000; i++) {      \
        volatile double shade = sqrt(i) / (i % 7 + 1); \
        (void)shade;                                   \
    }

static void sleep_ms(long milliseconds)
{
    nanosleep(&(struct timespec){.tv_nsec = milliseconds * 1000000}, NULL);
}

STEP void decode_texture(void)
{
    WORK(14000)
}

static void *load_textures(void *unused)
{
    for (int level = 0; level < FRAMES / FRAMES_IN_A_LEVEL; level++) {
        sleep_ms(900);
        pthread_mutex_lock(&textures);
        decode_texture();
        pthread_mutex_unlock(&textures);
    }
    return unused;
}

STEP void move_objects(void){WORK(150)}

STEP void rebuild_shadows(void){WORK(10000)}

STEP void draw_scene(void)
{
    profd_begin("draw");
    pthread_mutex_lock(&textures);
    WORK(400)
    pthread_mutex_unlock(&textures);
    profd_end();
}

STEP void draw_overlay(void){WORK(200)}

STEP void render_frame(int number)
{
    profd_begin("frame");
    move_objects();
    if (number % 50 == 49)
        rebuild_shadows();
    draw_scene();
    profd_end();
}

int main(void)
{
    pthread_t loader;
    pthread_create(&loader, NULL, load_textures, NULL);
    for (int number = 0; number < FRAMES; number++) {
        if (number % FRAMES_IN_A_LEVEL == 0)
            profd_mark(number ? "level-2" : "level-1");
        render_frame(number);

        profd_suspend(PROFD_THREAD);
        draw_overlay();
        profd_resume(PROFD_THREAD);
        sleep_ms(13);
    }
    pthread_join(loader, NULL);
    printf("%d frames\n", FRAMES);
    return 0;
}
