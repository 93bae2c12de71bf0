/* Solves lower * x = b by forward substitution. The inner loop grows with the row. */
#define N 48

void substitution(const float lower[N][N], const float b[N], float x[N]) {
rows:
    for (int i = 0; i < N; i++) {
        float rest = b[i];
    solved:
        for (int j = 0; j < i; j++) {
            rest -= lower[i][j] * x[j];
        }
        x[i] = rest / lower[i][i];
    }
}
