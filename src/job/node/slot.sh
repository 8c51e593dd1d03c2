# shellcheck shell=bash disable=SC2154,SC2034

# A slot ignores signals, so that it can `wait`, which is quick and costs nothing. Its watchdog hears them in its place.
sq_hear_signals_for_slot() {
  local name
  for name in TERM INT HUP XCPU; do
    # shellcheck disable=SC2064
    trap "sq_on_slot_signal $name" "$name"
  done
  trap 'sq_warning=USR1' USR1
  trap 'sq_warning=USR2' USR2
}

sq_on_slot_signal() {
  [[ -n $sq_signal || -z $sq_child ]] || kill -s TERM -- "-$sq_child" 2>/dev/null
  sq_signal=${sq_signal:-$1}
}

sq_watch_slot() {
  local warning=$sq_warning
  sq_warning=''
  if ! sq_is_alive $$; then
    [[ -z $sq_child ]] || kill -s KILL "$sq_slot_pid"
    sq_signal=KILL
  elif [[ -n $sq_child ]]; then
    printf . >&"$sq_news"
    [[ -z $warning ]] || sq_warn "$warning"
  fi
}

sq_publish_dead_slot() {
  sq_status=137 sq_signal=KILL
  sq_publish_exit
}

# Sets this attempt's limits, or fails if too little of the allocation's time is left for it.
sq_fit_in() {
  sq_limit_ms=$sq_batch_limit_ms sq_warn_ms=$sq_batch_warn_ms sq_limit_why='time'
  ((sq_usable_ms > 0)) || return 0
  sq_now
  local left=$((sq_began_ms + sq_usable_ms - sq_ms)) need=$((sq_limit_ms > 0 ? sq_limit_ms : sq_longest_ms * 3 / 2))
  # No allocation could offer more than a new one does.
  if ((sq_taken > 0 || sq_usable_ms - left > 2000 + sq_usable_ms / 20)); then
    [[ -z $sq_needs_new_allocation ]] && ((left > need)) || return 1
    ((sq_limit_ms > 0)) || sq_limit_why=expired
  fi
  ((sq_limit_ms > 0 && sq_limit_ms <= left)) && return
  ((sq_warn_ms == 0)) || sq_warn_ms=$((sq_warn_ms > sq_limit_ms - left ? sq_warn_ms - sq_limit_ms + left : 1))
  sq_limit_ms=$((left > 0 ? left : 1))
}

# The signal that killed a command may be on its way to the whole allocation, or may have come from the kernel.
sq_explain_death() {
  local before=$sq_oom_kills
  sq_count_oom_kills
  if ((sq_status == 137 && sq_oom_kills > before)); then
    sq_record ended why=memory
  elif [[ ' 129 130 137 143 152 ' == *" $sq_status "* ]]; then
    sq_nap 1
    sq_ask_watchdog
  fi
}

sq_run_packed_command() {
  exec {sq_news}>&- {sq_rows}<&-
  sq_run_command
}

sq_run_attempt() {
  local has_watchdog=yes
  sq_start_command sq_run_packed_command
  sq_collect_command || has_watchdog=''
  [[ -n $sq_signal || $sq_why != - ]] || ((sq_status <= 128)) || sq_explain_death
  sq_publish_exit
  ((++sq_taken, sq_longest_ms = sq_ms - sq_started_ms > sq_longest_ms ? sq_ms - sq_started_ms : sq_longest_ms))
  if ((sq_ms - sq_told_ms > 200)); then
    printf . >&"$sq_news"
    sq_told_ms=$sq_ms
  fi
  # A broken command or node must not use up every ready trial before the engine has noticed.
  ((sq_status != 0 && sq_status != 75)) || sq_is_proven=yes
  [[ -n $sq_is_proven ]] || ((sq_taken < 3)) || sq_nap 1
  [[ -n $has_watchdog && -z $sq_signal ]]
}

# A batch has a line of settings, then a row for each attempt. Fails when the slot must end.
sq_work_through() {
  local settings files row
  IFS= read -r -u "$sq_rows" settings || return 0
  eval "$settings"
  sq_batch_limit_ms=$sq_limit_ms sq_batch_warn_ms=$sq_warn_ms
  sq_open_library
  sq_read_environment
  while read -r -u "$sq_rows" files row; do
    [[ ! -e $sq_study/$files.claim ]] || continue
    [[ ! -e $sq_leave_file ]] || return 1
    # The engine takes a batch back by removing it.
    [[ -e $1 ]] || return 0
    if ! sq_fit_in; then
      sq_lacks_time=yes
      return 0
    fi
    sq_check_study
    sq_name_files "$files"
    eval "$row"
    ! sq_claim || sq_run_attempt || return
  done
}

# Sets sq_batch to the first of the pool's batches that this slot has not been through.
sq_next_batch() {
  local path still=' '
  sq_batch=''
  for path in "$sq_study/ready/$sq_pool".*; do
    if [[ $sq_batches_done == *" ${path##*/} "* ]]; then
      still+="${path##*/} "
    elif [[ -z $sq_batch && -e $path ]]; then
      sq_batch=$path still+="${path##*/} "
    fi
  done
  sq_batches_done=$still
  [[ -n $sq_batch ]]
}

sq_run_slot() {
  trap '' TERM INT HUP XCPU USR1 USR2 PIPE
  local naps=0 pauses=(0.02 0.02 0.05 0.05 0.1 0.1 0.1 0.2 0.2 0.2 0.5)
  sq_slot=$1 sq_slot_pid=$BASHPID sq_mark=${sq_marks}_$1 sq_signal=''
  sq_taken=0 sq_longest_ms=0 sq_told_ms=0 sq_batches_done='' sq_lacks_time=''
  sq_take_share
  sq_count_oom_kills
  sq_start_watchdog
  while [[ ! -e $sq_leave_file && -z $sq_signal ]]; do
    if sq_next_batch; then
      naps=0
      { exec {sq_rows}<"$sq_batch"; } 2>/dev/null || continue
      sq_work_through "$sq_batch" || break
      exec {sq_rows}<&-
    else
      [[ -z $sq_lacks_time ]] || break
      sq_nap "${pauses[naps / 2 < 10 ? naps++ / 2 : 10]}"
      sq_check_study
      sq_ask_watchdog || break
    fi
  done
  printf x >&"$sq_news"
}
