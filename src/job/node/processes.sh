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

# Sets sq_lines to a process's status. If the process ended while `read` was part way through the file, bash would hand
# the rest to the next `read` of any file.
sq_read_status() {
  sq_lines=()
  mapfile -t sq_lines <"/proc/$1/status"
}

# Makes the warning file, and signals only the processes that handle the signal, so the shells and pipes around a program
# live on.
sq_warn() {
  local pid line field mask bit=$(($(kill -l "$1") - 1)) heard=''
  [[ -e $sq_files.warning ]] || : 2>/dev/null >"$sq_files.warning"
  sq_find_processes
  for pid in "${sq_pids[@]}"; do
    sq_read_status "$pid"
    for line in "${sq_lines[@]}"; do
      field=${line%%$'\t'*} mask=${line#*$'\t'}
      # A process blocks every signal, even SIGILL, for the moment in which it starts a thread or a child.
      [[ $field != SigBlk: ]] || ((!(16#$mask & 8))) || continue
      if [[ $field == SigCgt: || $field == SigBlk: ]] && (((16#$mask >> bit) & 1)); then
        kill -s "$1" "$pid" && heard=1
        break
      fi
    done
  done 2>/dev/null
  [[ -n $heard ]]
}

# Bash 5.2 can be left with SIGCHLD blocked, and then never collects a child, which `kill -0` takes for life.
sq_is_alive() {
  local stat
  kill -0 "$1" 2>/dev/null || return
  ! read -r stat 2>/dev/null <"/proc/$1/stat" || [[ ${stat##*) } != Z* ]]
}

# Searching all processes would cost more than a short command did. What it started has one of the few pids since its own.
sq_may_have_leftovers() {
  local pid last=0 text='' files=()
  ! kill -0 -- "-$sq_child" || return 0
  sq_now
  read -r _ _ _ _ last </proc/loadavg
  ((sq_ms - sq_started_ms < 5000 && last >= sq_child && last - sq_child < 200)) || return 0
  for ((pid = sq_child + 1; pid <= last; pid++)); do [[ ! -O /proc/$pid ]] || files+=("/proc/$pid/environ"); done
  # An old bash's `read` keeps only what comes before the first NUL.
  if ((${#files[@]} > (BASH_VERSINFO[0] > 4 ? 20 : 0))); then
    grep -qszxF "$sq_mark=1" "${files[@]}"
    return
  fi
  for pid in "${files[@]}"; do
    read -r -N 9999999 text <"$pid"
    [[ $text != *"$sq_mark=1"* ]] || return 0
  done
  return 1
} 2>/dev/null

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

# Raises sq_peak_kb to what these processes hold together, or to the most that one of them ever held.
sq_measure_memory() {
  local pid line kb sum=0
  for pid; do
    sq_read_status "$pid"
    for line in "${sq_lines[@]}"; do
      [[ $line == VmHWM:* || $line == VmRSS:* ]] || continue
      kb=${line//[!0-9]/}
      ((sq_peak_kb = kb > sq_peak_kb ? kb : sq_peak_kb))
      [[ $line == VmHWM:* ]] || ((sum += kb))
    done
  done 2>/dev/null
  ((sum <= sq_peak_kb)) || sq_peak_kb=$sum
}

# Sets sq_oom_kills to how many processes of our control group the kernel has killed for memory.
sq_count_oom_kills() {
  local controllers path name count
  sq_oom_kills=0
  while IFS=: read -r _ controllers path; do
    case $controllers in
    '') path=$path/memory.events ;;
    *memory*) path=/memory$path/memory.oom_control ;;
    *) continue ;;
    esac
    while read -r name count; do [[ $name != oom_kill ]] || ((sq_oom_kills += count)); done <"/sys/fs/cgroup$path"
  done </proc/self/cgroup
} 2>/dev/null
