# shellcheck shell=bash disable=SC2154,SC2034

# A scheduler that spans nodes redefines the next two functions, or sq_start_ranks as a whole.

# Sets sq_hosts to the job's nodes, this one first.
sq_list_hosts() { sq_hosts=("$HOSTNAME"); }

# sq_start_on HOST COMMAND...
sq_start_on() { "${@:2}"; }

# Runs its arguments once for each task, adding the rank.
sq_start_ranks() {
  local rank pid pids=() status=0
  sq_list_hosts
  for ((rank = 0; rank < sq_nodes * sq_tasks_per_node; rank++)); do
    sq_start_on "${sq_hosts[rank / sq_tasks_per_node % ${#sq_hosts[@]}]}" "$@" "$rank" &
    pids+=("$!")
  done
  for pid in "${pids[@]}"; do wait "$pid" || status=$?; done
  return "$status"
}

# Jobs that start together on a node have different pids, and older ones have bound their ports by now.
sq_choose_master() {
  local port=$(($$ % 12000)) hex
  for _ in {1..50}; do
    printf -v hex '%04X' $((20000 + port))
    grep -qsE "^ *[0-9]+: [0-9A-F]+:$hex " /proc/net/tcp /proc/net/tcp6 || break
    port=$(((port + 997) % 12000))
  done
  export MASTER_ADDR=$HOSTNAME MASTER_PORT=$((20000 + port))
}

sq_run_ranks() {
  sq_enter
  local shim=(/bin/bash "$sq_script" rank "$sq_index" "$MASTER_ADDR" "$MASTER_PORT")
  ((${#sq_launcher[@]} == 0)) || exec -- "${sq_launcher[@]}" "${shim[@]}"
  # The ranks get the signal too, and this shell must stay to collect how they end.
  trap : TERM
  sq_start_ranks "${shim[@]}"
  local status=$?
  wait
  exit "$status"
}

# A launcher reports whichever rank it likes; the first to fail is the one that matters.
sq_blame_rank() {
  local rank status
  read -r rank status 2>/dev/null <"$sq_files.rank-failed" || return 0
  sq_status=$status
  [[ $rank == 0 ]] || tail -n 20 "$sq_files.rank-$rank.log" >>"$sq_log"
  echo "studyq: rank $rank ended first, with exit code $status" >>"$sq_log"
}

# One task of a job. sq_be_rank INDEX MASTER_ADDR MASTER_PORT [RANK]
sq_be_rank() {
  sq_select "$1"
  if [[ -n ${4-} ]]; then
    RANK=$4 LOCAL_RANK=$(($4 % sq_tasks_per_node)) WORLD_SIZE=$((sq_nodes * sq_tasks_per_node))
  else
    RANK=${OMPI_COMM_WORLD_RANK:-${PMI_RANK:-${RANK:-${SLURM_PROCID:-$((${LSF_PM_TASKID:-1} - 1))}}}}
    LOCAL_RANK=${OMPI_COMM_WORLD_LOCAL_RANK:-${MPI_LOCALRANKID:-${LOCAL_RANK:-${SLURM_LOCALID:-$((RANK % sq_tasks_per_node))}}}}
    WORLD_SIZE=${OMPI_COMM_WORLD_SIZE:-${PMI_SIZE:-${WORLD_SIZE:-${SLURM_STEP_NUM_TASKS:-$((sq_nodes * sq_tasks_per_node))}}}}
  fi
  export MASTER_ADDR=$2 MASTER_PORT=$3 RANK LOCAL_RANK WORLD_SIZE LOCAL_WORLD_SIZE=${LOCAL_WORLD_SIZE:-$sq_tasks_per_node}
  sq_rank=$RANK sq_limit_ms=0
  [[ $sq_rank == 0 ]] || sq_log=$sq_files.rank-$sq_rank.log
  sq_supervise sq_run_command
  # The others would wait for a dead rank for ever, so this file ends them. After a checkpoint they end by themselves.
  if ((sq_status != 0 && sq_status != 75)); then
    set -o noclobber
    echo "$sq_rank $sq_status" 2>/dev/null >"$sq_files.rank-failed"
  fi
  exit "$sq_status"
}
