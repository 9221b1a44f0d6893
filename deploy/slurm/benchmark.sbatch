#!/bin/bash
#SBATCH --job-name=all-reduce
#SBATCH --nodes=1
#SBATCH --gpus-per-node=8
#SBATCH --time=00:15:00

# Runs a benchmark on a node that may have no route to the service. The log goes to a spool on the
# shared file system, which sync.sh sends from a login node.
set -uo pipefail

log="all_reduce-$SLURM_JOB_ID.log"
srun all_reduce_perf -b 8 -e 8G -f 2 -g 8 2>&1 | tee "$log"
status=$?

# A failed job's log is sent too, and the job's status is the benchmark's alone.
stepwatch push "$log" --suite all-reduce --spool "${STEPWATCH_SPOOL:-$HOME/stepwatch-spool}"
exit "$status"
