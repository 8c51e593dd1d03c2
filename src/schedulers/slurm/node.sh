# shellcheck shell=bash disable=SC2154,SC2034

sq_cpu_variables+=(SLURM_CPUS_PER_TASK SRUN_CPUS_PER_TASK SLURM_CPUS_ON_NODE)
sq_gpu_count_variables+=(SLURM_GPUS_ON_NODE)

sq_identify() {
  sq_job=$SLURM_JOB_ID sq_index=${SLURM_ARRAY_TASK_ID:-0} sq_host=${SLURMD_NODENAME:-$HOSTNAME}
  [[ -z ${SLURM_ARRAY_JOB_ID-} ]] || sq_job=${SLURM_ARRAY_JOB_ID}_$sq_index
  # Some versions of srun do not inherit the job's --cpus-per-task.
  [[ -z ${SLURM_CPUS_PER_TASK-} ]] || export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK
}

# srun answers TERM by killing its tasks outright, so it runs unmarked, in a group of its own, and this stands in for it.
sq_relay_to_srun() {
  local pid silent stat
  set -m
  env -u "$1" srun "${@:2}" &
  pid=$!
  set +m
  trap 'scancel --signal=TERM "$SLURM_JOB_ID" 2>/dev/null' TERM
  trap 'kill -s USR1 "$pid"' USR1
  trap 'kill -s USR2 "$pid"' USR2
  # A `wait` that a signal interrupts can lose the status.
  exec {silent}<> <(:)
  while read -r stat 2>/dev/null <"/proc/$pid/stat" && [[ ${stat##*) } != Z* ]]; do read -r -t 0.2 -u "$silent" _; done
  wait "$pid"
}

sq_start_ranks() {
  /bin/bash -c "$(declare -f sq_relay_to_srun); sq_relay_to_srun \"\$@\"" studyq "$sq_mark" \
    --nodes="$sq_nodes" --ntasks=$((sq_nodes * sq_tasks_per_node)) --ntasks-per-node="$sq_tasks_per_node" \
    --kill-on-bad-exit=0 --wait=0 --export=ALL "$@"
}
