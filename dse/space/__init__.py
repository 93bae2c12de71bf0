"""The designs that a kernel allows: its knobs, their rules, and the pragmas that a design stands for."""
