"""Readers for the reports and logs of Vivado HLS, Vitis HLS and Merlin."""
