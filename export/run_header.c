/* Print where someone looks, for each set of crops on standard input.
 *
 *   edgegaze export me.gaze -o me.h
 *   cc -std=c99 -O2 -I. run_header.c -o run_header
 *   ./run_header < crops.txt
 *
 * A set is ME_EYES * ME_ROWS * ME_COLUMNS grey levels with white space between them. With --head, the head's
 * offsets follow each set.
 */
#include <stdio.h>
#include <string.h>

#include "me.h"

enum { LEVELS = ME_EYES * ME_PIXELS };

static int fail(long set, const char *problem)
{
    fprintf(stderr, "run_header: set %ld: %s\n", set, problem);
    return 1;
}

int main(int argc, char **argv)
{
    static float values[LEVELS + ME_HEAD_SIZE];
    const int has_head = argc == 2 && strcmp(argv[1], "--head") == 0;
    const int wanted = LEVELS + (has_head ? ME_HEAD_SIZE : 0);
    long set;

    if (argc > 1 && !has_head) {
        fputs("usage: run_header [--head] < crops.txt\n", stderr);
        return 2;
    }
    for (set = 1;; set++) {
        float gaze[2];
        int count = 0, outcome = 1;
        while (count < wanted && (outcome = scanf("%f", &values[count])) == 1) count++;
        if (outcome == EOF && count == 0 && set > 1) return 0;
        if (outcome == EOF) return fail(set, "too few numbers");
        if (outcome == 0) return fail(set, "expected numbers with only white space between them");
        if (!me_gaze(values, has_head ? values + LEVELS : NULL, gaze))
            return fail(set, "grey levels must lie between 0 and 255, and offsets must be numbers");
        printf("%.9g %.9g\n", (double)gaze[0], (double)gaze[1]);
    }
}
