"""The learned model of a tool: graph networks, their meta-training, and their adaptation to a new kernel."""
