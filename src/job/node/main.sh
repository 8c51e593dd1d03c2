# shellcheck shell=bash disable=SC2154,SC2034

sq_select() {
  sq_look_up "$1" || exit
  sq_files=$sq_folder/attempt-$sq_attempt
  sq_log=$sq_files.log
}

sq_main() {
  sq_rank=''
  sq_open_library
  [[ ${1-} != rank ]] || sq_be_rank "${@:2}"
  sq_identify
  sq_select "$sq_index"
  sq_claim || exit 0
  sq_ring start
  [[ -z $sq_has_ranks && $sq_nodes == 1 ]] || sq_choose_master
  if [[ -n $sq_has_ranks ]]; then
    # Each rank warns its own program.
    sq_warn_ms=0
    sq_supervise sq_run_ranks
    sq_blame_rank
  else
    sq_supervise sq_run_command
  fi
  sq_publish_exit
  # Some schedulers take 99 and 100 as orders to requeue or to hold the job.
  exit $((sq_status == 99 || sq_status == 100 ? 1 : sq_status))
}

sq_main "$@"
