/* The edit distance of two strings, by dynamic programming on one row of the table. */
#define LENGTH 64

static int smaller(int a, int b) {
    return a < b ? a : b;
}

void edit_distance(const char first[LENGTH], const char second[LENGTH], int distance[1]) {
    int row[LENGTH + 1];
start:
    for (int j = 0; j <= LENGTH; j++) {
        row[j] = j;
    }
rows:
    for (int i = 0; i < LENGTH; i++) {
        int diagonal = i;
        int left = i + 1;
    cells:
        for (int j = 0; j < LENGTH; j++) {
            int above = row[j + 1];
            left = smaller(diagonal + (first[i] != second[j]), smaller(left, above) + 1);
            row[j + 1] = left;
            diagonal = above;
        }
    }
    distance[0] = row[LENGTH];
}
