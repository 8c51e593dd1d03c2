# shellcheck shell=bash disable=SC2154,SC2034

sq_on_signal() {
  if [[ $1 == USR? ]]; then
    # For the scheduler's log. Some schedulers give no other sign of a time limit.
    echo "studyq: the job was sent SIG$1"
    sq_warning=$1
  else
    sq_signal=${sq_signal:-$1}
    [[ -z $sq_child ]] || kill -s TERM -- "-$sq_child" 2>/dev/null
  fi
}

sq_trap_signals() {
  local name
  sq_child='' sq_signal='' sq_warning=''
  for name in TERM INT HUP XCPU USR1 USR2; do
    # shellcheck disable=SC2064
    trap "sq_on_signal $name" "$name"
  done
}

# Starts a function in a process group of its own, with its output in sq_log.
sq_start_command() {
  sq_now
  sq_started_ms=$sq_ms
  set -m
  (
    [[ -z $sq_slot ]] || trap - TERM INT HUP XCPU USR1 USR2 PIPE
    sq_tell_watchdog "run $BASHPID $sq_limit_ms $sq_limit_why $sq_warn_ms $sq_trial $sq_files_in_study"
    exec {sq_to_watchdog}>&- {sq_from_watchdog}<&- </dev/null >>"$sq_log" 2>&1 || exit
    export "$sq_mark=1"
    "$1"
  ) &
  sq_child=$!
  set +m
}

# When a signal comes just as the command exits, bash's `wait` loses the status and hangs, and schedulers do signal both
# at once. So a shell that hears signals naps, and waits only for the dead.
sq_await_command() {
  local naps=0 nap=0.003 warning
  while sq_is_alive "$sq_child"; do
    ((++naps == 20)) && nap=0.01
    ((naps == 300)) && nap=0.05
    ((naps == 500)) && nap=0.2
    sq_nap "$nap"
    warning=$sq_warning
    [[ -n $warning ]] || continue
    sq_warning=''
    sq_warn "$warning"
  done
}

# Leaves no process behind, and sets sq_status. Fails if the watchdog is gone.
sq_collect_command() {
  wait "$sq_child" 2>/dev/null
  sq_status=$?
  sq_sweep
  sq_ask_watchdog
}

# Runs a function as the job's one command, and sets sq_status and sq_signal.
sq_supervise() {
  sq_now
  sq_mark=STUDYQ_RUN_$$_$sq_ms sq_limit_why='time'
  sq_trap_signals
  # In a group of its own, the watchdog outlives a kill of ours.
  set -m
  sq_start_watchdog
  sq_start_command "$1"
  trap '' PIPE
  [[ -z $sq_signal ]] || sq_on_signal "$sq_signal"
  sq_await_command
  sq_collect_command
}
