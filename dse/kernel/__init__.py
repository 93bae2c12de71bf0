"""C and C++ kernels: from source text to an immutable model."""
