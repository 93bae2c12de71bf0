/* A 3 x 3 convolution over an 8-bit image, clamped to the range of a pixel. */
#define ROWS 32
#define COLUMNS 64
#define K 3

static unsigned char clamp(int value) {
    return value < 0 ? 0 : value > 255 ? 255 : value;
}

void conv2d(const unsigned char image[ROWS + K - 1][COLUMNS + K - 1], const signed char mask[K][K],
            unsigned char result[ROWS][COLUMNS]) {
rows:
    for (int y = 0; y < ROWS; y++) {
    columns:
        for (int x = 0; x < COLUMNS; x++) {
            int sum = 0;
        mask_rows:
            for (int v = 0; v < K; v++) {
            mask_columns:
                for (int u = 0; u < K; u++) {
                    sum += image[y + v][x + u] * mask[v][u];
                }
            }
            result[y][x] = clamp(sum >> 4);
        }
    }
}
