/* video SECONDS: encodes a drifting, noisy pattern with x264, for that much CPU time. */
#include <stdint.h>
#include <stdlib.h>
#include <time.h>
#include <x264.h>

#define SIDE 192

int main(int argc, char **argv)
{
    x264_param_t settings;
    x264_param_default_preset(&settings, "slow", NULL);
    settings.i_width = settings.i_height = SIDE;
    settings.i_threads = 2;
    settings.rc.i_lookahead = 4;
    settings.i_log_level = X264_LOG_NONE;
    x264_t *encoder = x264_encoder_open(&settings);
    x264_picture_t picture, encoded;
    if (!encoder || x264_picture_alloc(&picture, X264_CSP_I420, SIDE, SIDE) != 0)
        return 1;

    for (; clock() < atof(argv[1]) * CLOCKS_PER_SEC; picture.i_pts++) {
        for (int i = 0; i < SIDE * SIDE * 3 / 2; i++)
            picture.img.plane[0][i] = (i % SIDE + picture.i_pts) * (i / SIDE) / 16 + rand() % 8;
        x264_nal_t *units;
        int count;
        if (x264_encoder_encode(encoder, &units, &count, &picture, &encoded) < 0)
            return 1;
    }
    x264_encoder_close(encoder);
    return 0;
}
