/* Heat spreading over a plate: a five-point stencil, applied back and forth between two grids. */
#define SIZE 34
#define ROUNDS 8

static void relax(float from[SIZE][SIZE], float to[SIZE][SIZE]) {
rows:
    for (int y = 1; y < SIZE - 1; y++) {
    columns:
        for (int x = 1; x < SIZE - 1; x++) {
            float around = from[y - 1][x] + from[y + 1][x] + from[y][x - 1] + from[y][x + 1];
            to[y][x] = 0.6f * from[y][x] + 0.1f * around;
        }
    }
}

void diffusion(float plate[SIZE][SIZE], float scratch[SIZE][SIZE]) {
rounds:
    for (int round = 0; round < ROUNDS; round++) {
        relax(plate, scratch);
        relax(scratch, plate);
    }
}
