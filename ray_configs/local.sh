#!/bin/sh
# A cluster on this machine, on loopback: a head for the jobs' drivers, and a node for the tool.
#
#     sh ray_configs/local.sh [OPTIONS FOR THE NODE, as in --slots vitis=4]
#
# `dse cluster up` sets Ray's offline switches and the token itself. `dse cluster down` stops both nodes.
set -eu

dse cluster up --cpus "${HEAD_CPUS:-1}" --port "${PORT:-6379}" --dashboard-port "${DASHBOARD_PORT:-8265}"
env -u HLSDSE_ADDRESS dse cluster up --join auto "$@"
