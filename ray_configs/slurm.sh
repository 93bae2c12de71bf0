#!/bin/bash
# Runs one `dse` command on a cluster that lasts as long as a Slurm allocation:
#
#     sbatch ray_configs/slurm.sh label kernels/*.c --count 500 --tool vitis
#
# Submit it from a shell that has `dse` and the tool on its PATH; the nodes must share the home folder, for the token.
# The database is the one in the current folder. After a time-out, the same line resumes.
# `dse cluster up` sets Ray's offline switches and the token itself.
#
#SBATCH --job-name=hlsdse
#SBATCH --nodes=4
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=16
#SBATCH --time=2-00:00:00
#SBATCH --signal=B:USR1@180
set -euo pipefail

offer=(--cpus "$SLURM_CPUS_PER_TASK" --slots "${SLOTS:-8}")
mapfile -t hosts < <(scontrol show hostnames "$SLURM_JOB_NODELIST")

# The script runs on the first host. Ports are left to chance, since other allocations may share it.
started=$(dse cluster up --host "${hosts[0]}" --port 0 --dashboard-port 0 "${offer[@]}" --json)
head=$(sed -E 's/.*"name": "([^"]*)".*/\1/' <<< "$started")
address=$(sed -E 's/.*"address": "([^"]*)".*/\1/' <<< "$started")
trap 'jobs -p | xargs -r kill 2>/dev/null || true; dse cluster down "$head" >&2' EXIT

for host in "${hosts[@]:1}"; do
    srun --nodes=1 --ntasks=1 --cpus-per-task="$SLURM_CPUS_PER_TASK" --nodelist="$host" \
        dse cluster up --join "$address" --host "$host" "${offer[@]}" --block >&2 &
done

# Slurm sends USR1 three minutes before the end: time to stop the job and to bring its results here.
command=$1
trap 'dse jobs stop "$command" --address "$address" >&2' USR1
dse "$@" --address "$address" &
follower=$!
wait "$follower" || wait "$follower"
