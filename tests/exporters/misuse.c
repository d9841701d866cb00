/* Calls a library wrongly and with odd frames, with every buffer against unreadable pages.
 * stdin has a grey 320x240 picture of a face. Prints how many calls gave each status, from -2 on. */
#define _DEFAULT_SOURCE
#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "libgaze.h"

#define PICK(values) values[rand() % (sizeof values / sizeof *values)]
enum { WIDTH = 320, HEIGHT = 240, MOAT = 1 << 20 };
typedef struct { char *map; size_t length; void *start; } Fenced;

static uint8_t face[HEIGHT][WIDTH];
static long counts[7];
static edgegaze_result *out;

static Fenced fenced(size_t size, int is_at_end) {
    size_t page = sysconf(_SC_PAGESIZE), inner = (size + page - 1) / page * page;
    char *map = mmap(NULL, inner + 2 * MOAT, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert(map != MAP_FAILED && !mprotect(map + MOAT, inner, PROT_READ | PROT_WRITE));
    return (Fenced){map, inner + 2 * MOAT, map + MOAT + (is_at_end ? inner - size : 0)};
}

static int update(void *state, const uint8_t *luma, int width, int height, int stride, double time) {
    memset(out, 0x55, sizeof *out);
    int status = edgegaze_update(state, luma, width, height, stride, time, out);
    assert(status == out->status && status >= EDGEGAZE_BAD_ARGUMENT && status <= EDGEGAZE_MIRRORED);
    assert(status == EDGEGAZE_OK ? isfinite(out->yaw) : isnan(out->x) && isnan(out->y));
    counts[status + 2]++;
    return status;
}

static void misuse(char *state) {
    const uint8_t *luma = *face;
    const float eyes[4] = {100, 100, 160, 100};
    char *copy = fenced(EDGEGAZE_STATE_SIZE, 1).start;
    char *bad[] = {NULL, state + 8, memcpy(copy, state, EDGEGAZE_STATE_SIZE), fenced(64, 1).start};
    for (int i = 0; i < 4; i++) {
        if (i < 2) edgegaze_reset(bad[i]);
        edgegaze_seed(bad[i], eyes);
        assert(update(bad[i], luma, WIDTH, HEIGHT, WIDTH, 0) == EDGEGAZE_BAD_STATE);
    }
    edgegaze_seed(state, NULL);
    assert(edgegaze_update(state, luma, WIDTH, HEIGHT, WIDTH, 0, NULL) == EDGEGAZE_BAD_ARGUMENT);
    assert(update(state, NULL, WIDTH, HEIGHT, WIDTH, 0) == EDGEGAZE_BAD_ARGUMENT);
    assert(update(state, luma, WIDTH, HEIGHT, WIDTH, -INFINITY) == EDGEGAZE_BAD_ARGUMENT);
    const int over = EDGEGAZE_MAX_SIDE + 1;
    const int sizes[][3] = {{0, 9, 9}, {9, 0, 9}, {-9, 9, 9}, {9, -9, 9}, {9, 9, 8}, {9, 9, -9}, {over, 1, over},
                            {1, over, 1}, {INT32_MAX, INT32_MAX, INT32_MAX}, {INT32_MIN, 1, INT32_MIN}};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        assert(update(state, luma, sizes[i][0], sizes[i][1], sizes[i][2], 0) == EDGEGAZE_BAD_ARGUMENT);
    assert(!memcmp(copy, state, EDGEGAZE_STATE_SIZE));
}

/* A few frames of one size: noise, or part of the face, which drifts over the edges. */
static void odd_frames(void *state, float *eyes) {
    static const int sides[] = {1, 2, 3, 13, 31, 32, 33, 36, 47, 64, 127, 200, 321, 1000, EDGEGAZE_MAX_SIDE};
    static const float places[] = {NAN, INFINITY, -INFINITY, 0, -1, 1e-40f, 1e30f, -1e30f, 3e38f, 7, 60, 9999};
    static const double times[] = {NAN, 0, 5e-324, -1, 1e308, -1e308};
    int is_face = rand() % 2, left = rand() % 120, top = rand() % 90;
    int width = is_face ? 140 + rand() % 180 : PICK(sides), height = is_face ? 100 + rand() % 140 : PICK(sides);
    int stride = width + rand() % 2 * (rand() % 70);
    size_t size = (size_t)stride * (height - 1) + width;
    Fenced frame = fenced(size, rand() % 2);
    uint8_t *luma = frame.start;
    for (int n = 0; n < 6; n++, left += rand() % 9) {
        for (size_t i = 0; i < size && size < 1 << 19; i++)
            luma[i] = is_face ? face[(top + i / stride) % HEIGHT][(left + i % stride) % WIDTH] : rand();
        for (int seeds = rand() % 3 ? 0 : rand() % 12; seeds > 0; seeds--) {
            for (int k = 0; k < 4; k++) eyes[k] = rand() % 4 ? rand() % (k % 2 ? height : width) : PICK(places);
            edgegaze_seed(state, eyes);
        }
        int status = update(state, luma, width, height, stride, rand() % 4 ? n / 30.0 : PICK(times));
        assert(is_face ? status >= 0 : status == EDGEGAZE_NO_FACE || status > EDGEGAZE_OK);
        if (size > 1 << 24) break;
    }
    munmap(frame.map, frame.length);
}

int main(int argc, char **argv) {
    assert(argc == 2 && fread(face, sizeof face, 1, stdin) && edgegaze_state_size() == EDGEGAZE_STATE_SIZE);
    for (int is_at_end = 0; is_at_end < 2; is_at_end++) {
        void *state = memset(fenced(EDGEGAZE_STATE_SIZE, is_at_end).start, 0xff, EDGEGAZE_STATE_SIZE);
        float *eyes = fenced(4 * sizeof(float), is_at_end).start;
        out = fenced(sizeof *out, is_at_end).start;
        edgegaze_reset(state);
        misuse(state);
        for (int round = atoi(argv[1]); round > 0; round--) odd_frames(state, eyes);
        /* None of that has done lasting harm. */
        for (int n = 0; n < 15; n++) update(state, *face, WIDTH, HEIGHT, WIDTH, 100 + n / 30.0);
        assert(out->status == EDGEGAZE_OK);
    }
    for (int i = 0; i < 7; i++) printf("%ld ", counts[i]);
}
