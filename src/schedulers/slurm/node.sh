# shellcheck shell=bash disable=SC2154,SC2034

sq_identify() {
  sq_job=$SLURM_JOB_ID sq_index=${SLURM_ARRAY_TASK_ID:-0} sq_host=${SLURMD_NODENAME:-$HOSTNAME}
  [[ -z ${SLURM_ARRAY_JOB_ID-} ]] || sq_job=${SLURM_ARRAY_JOB_ID}_$sq_index
  # Some versions of srun do not inherit the job's --cpus-per-task.
  [[ -z ${SLURM_CPUS_PER_TASK-} ]] || export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK
}

sq_start_ranks() {
  srun --nodes="$sq_nodes" --ntasks=$((sq_nodes * sq_tasks_per_node)) --ntasks-per-node="$sq_tasks_per_node" \
    --kill-on-bad-exit=0 --wait=0 --export=ALL "$@"
}
