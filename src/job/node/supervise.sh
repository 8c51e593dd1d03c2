# shellcheck shell=bash disable=SC2154,SC2034

# Sets sq_pids to the command's processes. They are known by a variable, which follows them even into new sessions.
sq_find_processes() {
  local file
  sq_pids=()
  # shellcheck disable=SC2013
  for file in $(grep -lszxF "$sq_mark=1" /proc/[0-9]*/environ); do sq_pids+=("${file//[!0-9]/}"); done
  ((${#sq_pids[@]} > 0))
}

sq_signal_all() {
  sq_find_processes
  kill -s "$1" -- "-$sq_child" "${sq_pids[@]}" 2>/dev/null
}

# Makes the warning file, and signals only the processes that handle the signal, so the shells and pipes around a program
# live on.
sq_warn() {
  local pid field mask bit=$(($(kill -l "$1") - 1)) heard=''
  [[ -e $sq_files.warning ]] || : 2>/dev/null >"$sq_files.warning"
  sq_find_processes
  for pid in "${sq_pids[@]}"; do
    while read -r field mask; do
      # A process blocks every signal, even SIGILL, for the moment in which it starts a thread or a child.
      [[ $field != SigBlk: ]] || ((!(16#$mask & 8))) || continue
      if [[ $field == SigCgt: || $field == SigBlk: ]] && (((16#$mask >> bit) & 1)); then
        kill -s "$1" "$pid" && heard=1
        break
      fi
    done <"/proc/$pid/status"
  done 2>/dev/null
  [[ -n $heard ]]
}

# What the command left running gets a moment to finish writing, then TERM, then KILL.
sq_sweep() {
  local round
  for ((round = 0; round < 25; round++)); do
    sq_find_processes || break
    ((round != 3)) || sq_signal_all TERM
    sleep 0.1
  done
  kill -s KILL -- "-$sq_child" "${sq_pids[@]}" 2>/dev/null
}

# Sets sq_why if the command must end now.
sq_check_limits() {
  if [[ -e $sq_files.stop ]]; then
    sq_why=stop
  elif [[ -e $sq_folder/attempt-$((sq_attempt + 1)).claim ]]; then
    sq_why=superseded
  elif [[ -n $sq_rank && -e $sq_files.rank-failed ]]; then
    sq_why=rank
  elif ((sq_limit_ms > 0 && sq_elapsed_ms >= sq_limit_ms)); then
    sq_why='time'
  fi
}

# Runs beside the command, reading a pipe from the script. If the script is killed the pipe closes, and the
# command is killed too.
sq_watchdog() {
  trap '' TERM INT HUP USR1 USR2 XCPU
  local status last=$sq_ms beats=0 kill_at=0 unheard='' sq_why='' sq_elapsed_ms=0
  read -r sq_child || exit
  while :; do
    read -r -t 0.5 _ && exit
    status=$?
    ((status > 128)) || break
    sq_now
    # A long gap means that the job was suspended, which does not count against it.
    ((sq_elapsed_ms += sq_ms - last > 5000 || sq_ms < last ? 500 : sq_ms - last, last = sq_ms))
    if [[ -z $sq_rank ]] && ((sq_elapsed_ms / sq_heartbeat_ms > beats)); then
      beats=$((sq_elapsed_ms / sq_heartbeat_ms))
      echo "$beats" >"$sq_files.alive"
    fi
    if ((sq_warn_ms > 0 && sq_elapsed_ms >= sq_warn_ms)); then
      if sq_warn "$sq_warn_signal"; then
        sq_warn_ms=0
      else
        # The program may still be starting up.
        [[ -n $unheard ]] ||
          echo "studyq: the time limit is near; \$STUDYQ_WARNING says so, as nothing handles SIG$sq_warn_signal" >>"$sq_log"
        unheard=1 sq_warn_ms=$((sq_elapsed_ms + 2000))
      fi
    fi
    if [[ -z $sq_why ]]; then
      sq_check_limits
      [[ -n $sq_why ]] || continue
      sq_record ended "why=$sq_why"
      sq_signal_all TERM
      kill_at=$((sq_elapsed_ms + 10000))
    elif ((sq_elapsed_ms >= kill_at)); then
      sq_signal_all KILL
    fi
  done
  [[ -z $sq_rank ]] || sq_note_failed_rank 137
  sq_signal_all KILL
}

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

# Sets sq_status. When a signal comes just as the command exits, bash's `wait` loses the status and hangs, and
# schedulers do signal both at once. So this naps on a descriptor that stays silent, and waits only for the dead.
sq_await_command() {
  local naps=0 nap=0.005 warning stat
  while kill -0 "$sq_child" 2>/dev/null; do
    ((++naps == 40)) && nap=0.03
    ((naps == 200)) && nap=0.2
    # Bash 5.2 can be left with SIGCHLD blocked, and then never collects the command, which `kill -0` takes for life.
    ((naps % 20)) || ! read -r stat 2>/dev/null <"/proc/$sq_child/stat" || [[ ${stat##*) } != Z* ]] || break
    read -r -t "$nap" -u "$1" _ || (($? > 128)) || sleep "$nap"
    warning=$sq_warning
    [[ -n $warning ]] || continue
    sq_warning=''
    sq_warn "$warning"
  done
  wait "$sq_child" 2>/dev/null
  sq_status=$?
}

# Runs a function with its output in sq_log, leaves no process behind, and sets sq_status and sq_signal.
sq_supervise() {
  local name pipe silent
  sq_now
  sq_mark=STUDYQ_RUN_$$_$sq_ms sq_child='' sq_signal='' sq_warning=''
  for name in TERM INT HUP XCPU USR1 USR2; do
    # shellcheck disable=SC2064
    trap "sq_on_signal $name" "$name"
  done
  # Job control gives each a process group of its own.
  set -m
  coproc sq_watcher { sq_watchdog; }
  exec {pipe}>&"${sq_watcher[1]}" {silent}<&"${sq_watcher[0]}"
  (
    echo "$BASHPID" >&"$pipe"
    exec {pipe}>&- {silent}<&- </dev/null >>"$sq_log" 2>&1 || exit
    export "$sq_mark=1"
    "$1"
  ) &
  sq_child=$!
  set +m
  trap '' PIPE
  [[ -z $sq_signal ]] || sq_on_signal "$sq_signal"
  sq_await_command "$silent"
  sq_sweep
  echo 'done' 2>/dev/null 1>&"$pipe"
}
