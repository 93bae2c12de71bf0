"""The tools that label designs: Vitis HLS, Merlin, the simulator, replay and any command."""
