/* Prints "on" when someone looks at the camera, and "off" once nobody has for ten seconds. It is C11 and C++11.
 *
 *     cc -O2 -I. wake_display.c libgaze.o -lm -o wake_display
 *     rpicam-vid -t 0 -n --flush --codec yuv420 --width 640 --height 480 --framerate 30 -o - |
 *         ffmpeg -v error -f rawvideo -s 640x480 -i - -f rawvideo -pix_fmt gray - | ./wake_display
 */
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "libgaze.h"

enum { WIDTH = 640, HEIGHT = 480, AWAKE_SECONDS = 10 };

EDGEGAZE_ALIGNED static char state[EDGEGAZE_STATE_SIZE];
static uint8_t luma[HEIGHT][WIDTH];
static edgegaze_result faces[EDGEGAZE_MAX_FACES];

/* For a recording, give its frames a second as the argument. Live frames are timed by the clock. */
int main(int argc, char **argv) {
    double awake_until = 0, rate = argc > 1 ? atof(argv[1]) : 0;
    int is_awake = 0;
    edgegaze_reset(state);
    for (long frame = 0; fread(luma, sizeof luma, 1, stdin) == 1; frame++) {
        struct timespec clock;
        clock_gettime(CLOCK_MONOTONIC, &clock);
        double now = rate > 0 ? frame / rate : clock.tv_sec + clock.tv_nsec / 1e9;
        int count = edgegaze_update_all(state, &luma[0][0], WIDTH, HEIGHT, WIDTH, now, faces, EDGEGAZE_MAX_FACES);
        for (int i = 0; i < count; i++)
            if (faces[i].looking) awake_until = now + AWAKE_SECONDS;
        if (is_awake != (now < awake_until)) {
            is_awake = !is_awake;
            puts(is_awake ? "on" : "off");
            fflush(stdout);
        }
    }
    return 0;
}
