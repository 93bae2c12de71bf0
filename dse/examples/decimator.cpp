// Filters a stream of fixed-point samples, and passes on one sample for every four.
#include <ap_fixed.h>
#include <hls_stream.h>

typedef ap_fixed<16, 2> Sample;
typedef ap_fixed<36, 8> Sum;
constexpr int OUTPUTS = 256, RATIO = 4, TAPS = 32;

void decimator(hls::stream<Sample> &input, const Sample weights[TAPS], hls::stream<Sample> &output) {
    static Sample window[TAPS];
outputs:
    for (int n = 0; n < OUTPUTS; n++) {
    shift:
        for (int t = 0; t < TAPS - RATIO; t++) {
            window[t] = window[t + RATIO];
        }
    refill:
        for (int t = TAPS - RATIO; t < TAPS; t++) {
            window[t] = input.read();
        }
        Sum sum = 0;
    taps:
        for (int t = 0; t < TAPS; t++) {
            sum += window[t] * weights[t];
        }
        output.write(sum);
    }
}
