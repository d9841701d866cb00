/* A kiosk: each visitor looks at five dots, and then gets points. It is C11.
 *
 *     cc -O2 -I. kiosk.c libgaze.o -lm -o kiosk
 *     rpicam-vid -t 0 -n --flush --codec yuv420 --width 640 --height 480 --framerate 30 -o - |
 *         ffmpeg -v error -f rawvideo -s 640x480 -i - -f rawvideo -pix_fmt gray - | ./kiosk
 *
 * It prints what your display should draw: "dot X Y", "point X Y" in fractions of the screen, and "idle".
 * For a recording, give its frames a second as the argument. Live frames are timed by the clock.
 */
#define _POSIX_C_SOURCE 200809L
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "libgaze.h"

enum { WIDTH = 640, HEIGHT = 480, DOTS = 5, FRAMES_A_DOT = 10, IDLE = -1 };

static const float TARGETS[DOTS][2] = {{0.5f, 0.5f}, {0.1f, 0.1f}, {0.9f, 0.1f}, {0.9f, 0.9f}, {0.1f, 0.9f}};
static const double SETTLING_SECONDS = 0.8; /* for the eyes to find a new dot */
static const double ABSENT_SECONDS = 2.0;   /* after which a visitor has left */

EDGEGAZE_ALIGNED static char state[EDGEGAZE_STATE_SIZE];
static uint8_t luma[HEIGHT][WIDTH];

int main(int argc, char **argv) {
    double rate = argc > 1 ? atof(argv[1]) : 0, shown_at = 0, seen_at = 0;
    int dot = IDLE, learnt = 0, visitor = 0;
    edgegaze_reset(state);
    for (long frame = 0; fread(luma, sizeof luma, 1, stdin) == 1; frame++) {
        struct timespec clock;
        clock_gettime(CLOCK_MONOTONIC, &clock);
        double now = rate > 0 ? frame / rate : clock.tv_sec + clock.tv_nsec / 1e9;
        edgegaze_result gaze;
        int status = edgegaze_update(state, &luma[0][0], WIDTH, HEIGHT, WIDTH, now, &gaze), next = dot;

        /* The face's number changes whenever the person may have. */
        if (gaze.face) seen_at = now;
        if (dot != IDLE && (now - seen_at > ABSENT_SECONDS || (gaze.face && gaze.face != visitor))) {
            edgegaze_forget(state);
            next = IDLE;
        } else if (dot == IDLE && status == EDGEGAZE_OK) {
            visitor = gaze.face;
            next = 0;
        } else if (dot != IDLE && dot < DOTS && now - shown_at > SETTLING_SECONDS) {
            learnt += edgegaze_learn(state, TARGETS[dot][0], TARGETS[dot][1]);
            if (learnt == FRAMES_A_DOT) next = dot + 1;
        } else if (dot == DOTS && status == EDGEGAZE_OK && gaze.confidence >= 1.0f / 3) {
            printf("point %.3f %.3f\n", gaze.smooth_x, gaze.smooth_y);
        }

        if (next != dot) {
            dot = next, learnt = 0, shown_at = now;
            if (dot == IDLE) puts("idle");
            else if (dot < DOTS) printf("dot %.1f %.1f\n", TARGETS[dot][0], TARGETS[dot][1]);
        }
        fflush(stdout);
    }
    return 0;
}
