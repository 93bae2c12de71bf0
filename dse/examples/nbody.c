/* The pull of gravity on each of a set of bodies in a plane. */
#include <math.h>

#define BODIES 64
#define SOFTENING 0.01f

void nbody(const float x[BODIES], const float y[BODIES], const float mass[BODIES], float pull_x[BODIES],
           float pull_y[BODIES]) {
bodies:
    for (int i = 0; i < BODIES; i++) {
        float sum_x = 0, sum_y = 0;
    others:
        for (int j = 0; j < BODIES; j++) {
            float dx = x[j] - x[i], dy = y[j] - y[i];
            float squared = dx * dx + dy * dy + SOFTENING;
            float strength = mass[j] / (squared * sqrtf(squared));
            sum_x += strength * dx;
            sum_y += strength * dy;
        }
        pull_x[i] = sum_x;
        pull_y[i] = sum_y;
    }
}
