"""HPEE on the parameters of any program, under a power cap: the ideas behind `dse tune`."""
