/* Finite impulse response filter on a block of samples, with a shift register for the delay line. */
#define SAMPLES 256
#define TAPS 16

void fir(const short input[SAMPLES], const short weights[TAPS], int output[SAMPLES]) {
    short delay[TAPS];
clear:
    for (int t = 0; t < TAPS; t++) {
        delay[t] = 0;
    }
samples:
    for (int n = 0; n < SAMPLES; n++) {
    shift:
        for (int t = TAPS - 1; t > 0; t--) {
            delay[t] = delay[t - 1];
        }
        delay[0] = input[n];
        int sum = 0;
    taps:
        for (int t = 0; t < TAPS; t++) {
            sum += delay[t] * weights[t] / TAPS;
        }
        output[n] = sum;
    }
}
