// A neural network of two dense layers, both made from one template.
constexpr int INPUTS = 64, HIDDEN = 32, OUTPUTS = 8;

template <int In, int Out>
static void layer(const float input[In], const float weights[Out][In], float output[Out]) {
neurons:
    for (int n = 0; n < Out; n++) {
        float sum = 0;
    inputs:
        for (int i = 0; i < In; i++) {
            sum += weights[n][i] * input[i];
        }
        output[n] = sum > 0 ? sum : 0;
    }
}

void perceptron(const float input[INPUTS], const float first[HIDDEN][INPUTS], const float second[OUTPUTS][HIDDEN],
                float output[OUTPUTS]) {
    float hidden[HIDDEN];
    layer<INPUTS, HIDDEN>(input, first, hidden);
    layer<HIDDEN, OUTPUTS>(hidden, second, output);
}
