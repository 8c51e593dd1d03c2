# shellcheck shell=bash disable=SC2154,SC2034

# Sets sq_why if the command must end now.
sq_check_limits() {
  if [[ -e $sq_files.stop ]]; then
    sq_why=stop
  elif [[ -e $sq_folder/attempt-$((sq_attempt + 1)).claim ]]; then
    sq_why=superseded
  elif [[ -n $sq_rank && -e $sq_files.rank-failed ]]; then
    sq_why=rank
  elif ((sq_limit_ms > 0 && sq_elapsed_ms >= sq_limit_ms)); then
    sq_why=$sq_limit_why
  fi
}

# Adds the time since the last call to sq_elapsed_ms, and shows life in a file when that is due.
sq_keep_time() {
  sq_now
  # A long gap means that the job was suspended, which does not count against it.
  ((sq_elapsed_ms += sq_ms - sq_last_ms > 5000 || sq_ms < sq_last_ms ? 500 : sq_ms - sq_last_ms, sq_last_ms = sq_ms))
  [[ -z $sq_rank ]] && ((sq_elapsed_ms / sq_heartbeat_ms > sq_beats)) || return 0
  sq_beats=$((sq_elapsed_ms / sq_heartbeat_ms))
  echo "$sq_beats" >"$sq_files.alive"
}

sq_warn_if_due() {
  ((sq_warn_ms > 0 && sq_elapsed_ms >= sq_warn_ms)) || return 0
  if sq_warn "$sq_warn_signal"; then
    sq_warn_ms=0
  else
    # The program may still be starting up.
    [[ -n $sq_unheard ]] ||
      echo "studyq: the time limit is near; \$STUDYQ_WARNING says so, as nothing handles SIG$sq_warn_signal" >>"$sq_log"
    sq_unheard=1 sq_warn_ms=$((sq_elapsed_ms + 2000))
  fi
}

sq_watch_command() {
  sq_keep_time
  if ((sq_measure_at == 0)); then
    # A command that has ended by now is announced only once.
    [[ -n $sq_rank ]] || sq_ring start
    sq_measure_memory "$sq_child"
    sq_measure_at=1500
  elif ((sq_elapsed_ms >= sq_measure_at)); then
    sq_find_processes && sq_measure_memory "${sq_pids[@]}"
    ((sq_measure_at = sq_elapsed_ms + (sq_elapsed_ms > 60000 ? 30000 : sq_elapsed_ms / 2)))
  fi
  sq_warn_if_due
  if [[ -n $sq_why ]]; then
    ((sq_elapsed_ms < sq_kill_at)) || sq_signal_all KILL
    return
  fi
  sq_check_limits
  [[ -n $sq_why ]] || return
  sq_record ended "why=$sq_why"
  sq_signal_all TERM
  sq_kill_at=$((sq_elapsed_ms + 10000))
}

# run PID LIMIT_MS WHY WARN_MS TRIAL FILES, or `over`, to which it answers with what it has seen.
sq_obey() {
  if [[ $1 == over ]]; then
    echo "$sq_peak_kb ${sq_why:--} $sq_signal"
    sq_child=''
    return
  fi
  sq_child=$2 sq_limit_ms=$3 sq_limit_why=$4 sq_warn_ms=$5 sq_trial=$6
  sq_name_files "$7"
  sq_now
  sq_last_ms=$sq_ms sq_elapsed_ms=0 sq_beats=0 sq_measure_at=0 sq_peak_kb=0 sq_why='' sq_unheard='' sq_nap=0.2
  [[ -z $sq_signal ]] || kill -s TERM -- "-$sq_child" 2>/dev/null
}

# Runs beside each command, reading a pipe from the shell that starts them. If that is killed the pipe closes, and the
# command is killed too.
sq_watchdog() {
  local message sq_nap=0.5 sq_why='' sq_peak_kb=0
  trap '' TERM INT HUP USR1 USR2 XCPU PIPE
  [[ -z $sq_slot ]] || sq_hear_signals_for_slot
  while :; do
    if read -r -t "$sq_nap" message; then
      while [[ -z $message ]]; do read -r message || (($? > 128)) || break 2; done
      # shellcheck disable=SC2086
      sq_obey $message
    else
      (($? > 128)) || break
      sq_nap=0.5
      [[ -z $sq_slot ]] || sq_watch_slot
      [[ -z $sq_child ]] || sq_watch_command
    fi
  done
  [[ -n $sq_child ]] || exit 0
  [[ -z $sq_rank ]] || sq_note_failed_rank 137
  sq_signal_all KILL
  [[ -z $sq_slot ]] || sq_publish_dead_slot
}

sq_start_watchdog() {
  coproc sq_watcher { sq_watchdog; }
  exec {sq_to_watchdog}>&"${sq_watcher[1]}" {sq_from_watchdog}<&"${sq_watcher[0]}"
}

# A read that times out can lose a byte, so each message has two to spare.
sq_tell_watchdog() {
  printf '\n\n%s\n' "$1" 2>/dev/null 1>&"$sq_to_watchdog"
}

# Ends the watch over a command, and sets sq_peak_kb, sq_why and sq_signal. Fails if the watchdog is gone.
sq_ask_watchdog() {
  local signal=''
  sq_peak_kb=0 sq_why=-
  sq_tell_watchdog over || return
  until read -r -u "$sq_from_watchdog" sq_peak_kb sq_why signal; do (($? > 128)) || return; done
  sq_signal=${sq_signal:-$signal}
}

# Sleeps without starting a process, on a descriptor that stays silent.
sq_nap() {
  read -r -t "$1" -u "$sq_from_watchdog" _ || (($? > 128)) || sleep "$1"
}
