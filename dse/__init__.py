"""The ideas of hlsdse, with no Ray and no tool: kernel, space, surrogate and search."""
