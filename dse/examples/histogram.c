/* Histogram equalisation: count the grey levels, accumulate the counts, and map each pixel through them. */
#define PIXELS 4096
#define LEVELS 256

void histogram(const unsigned char image[PIXELS], unsigned char result[PIXELS]) {
    int counts[LEVELS];
    unsigned char mapping[LEVELS];
clear:
    for (int level = 0; level < LEVELS; level++) {
        counts[level] = 0;
    }
count:
    for (int p = 0; p < PIXELS; p++) {
        counts[image[p]]++;
    }
    int darker = 0;
accumulate:
    for (int level = 0; level < LEVELS; level++) {
        darker += counts[level];
        mapping[level] = darker * (LEVELS - 1) / PIXELS;
    }
map:
    for (int p = 0; p < PIXELS; p++) {
        result[p] = mapping[image[p]];
    }
}
