"""From the syntax tree to the kernel model, by running the top function on symbolic values."""
