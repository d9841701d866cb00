/* Tracks raw frames from stdin with an exported library, and prints CSV.
 *
 *     cc -O2 -I. track_pipe.c libgaze.o -lm -o track_pipe
 *     rpicam-vid -t 0 -n --flush --codec yuv420 --width 640 --height 480 --framerate 30 -o - | ./track_pipe 640 480
 */
#define _POSIX_C_SOURCE 200809L
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "libgaze.h"

static const char *const STATUSES[] = {"ok", "no_face", "eyes_closed", "stale", "mirrored"};
static const char USAGE[] =
    "usage: track_pipe [-g] [-r RATE] [-s STRIDE] WIDTH HEIGHT < frames\n"
    "  -g  the frames are grey; otherwise YUV420, whose colour is skipped\n"
    "  -r  frames a second of a recording; by default frames are live, and timed by the clock\n"
    "  -s  bytes from one row to the next; by default WIDTH";

static void fail(const char *why) {
    fprintf(stderr, "%s\n", why);
    exit(1);
}

static double positive(const char *text) {
    char *end;
    double value = strtod(text, &end);
    if (*end || !(value > 0 && value <= 2 * EDGEGAZE_MAX_SIDE)) fail(USAGE);
    return value;
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

int main(int argc, char **argv) {
    int is_grey = 0, stride = 0;
    double rate = 0;
    for (int option; (option = getopt(argc, argv, "gr:s:")) != -1;) {
        if (option == 'g') is_grey = 1;
        else if (option == 'r') rate = positive(optarg);
        else if (option == 's') stride = (int)positive(optarg);
        else fail(USAGE);
    }
    if (argc - optind != 2) fail(USAGE);
    int width = (int)positive(argv[optind]), height = (int)positive(argv[optind + 1]);
    if (!stride) stride = width;

    size_t colour = is_grey ? 0 : 2 * (size_t)((stride + 1) / 2) * ((height + 1) / 2);
    size_t size = (size_t)stride * height + colour, got;
    uint8_t *frame = malloc(size);
    void *state;
    if (!frame || posix_memalign(&state, EDGEGAZE_ALIGNMENT, edgegaze_state_size())) fail("out of memory");
    edgegaze_reset(state);

    puts("frame,time,status,x,y,smooth_x,smooth_y,yaw,pitch,openness");
    double start = 0;
    for (long number = 0; (got = fread(frame, 1, size, stdin)) == size; number++) {
        /* A camera that drops frames, or slows down in dim light, would make its frames' numbers a wrong clock. */
        if (number == 0) start = seconds();
        double time = rate ? number / rate : seconds() - start;
        edgegaze_result gaze;
        int status = edgegaze_update(state, frame, width, height, stride, time, &gaze);
        if (status < 0) fail("a side is out of range, or the stride is less than the width");
        float cells[] = {gaze.x, gaze.y, gaze.smooth_x, gaze.smooth_y, gaze.yaw, gaze.pitch, gaze.openness};
        printf("%ld,%.3f,%s", number, time, STATUSES[status]);
        for (size_t i = 0; i < sizeof cells / sizeof *cells; i++) {
            putchar(',');
            if (!isnan(cells[i])) printf("%.7g", cells[i]);
        }
        putchar('\n');
        if (fflush(stdout)) fail("cannot write the rows");
    }
    if (got) fail("the input ended within a frame: check the size, the stride and -g");
    free(frame);
    free(state);
    return 0;
}
