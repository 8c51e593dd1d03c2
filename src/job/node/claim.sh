# shellcheck shell=bash disable=SC2154,SC2034

# Sets sq_ms to the time in milliseconds.
sq_now() {
  if [[ -n ${EPOCHREALTIME-} ]]; then
    sq_ms=${EPOCHREALTIME//[!0-9]/}
    sq_ms=${sq_ms%???}
  else
    printf -v sq_ms '%(%s)T000' -1
  fi
}

# Appends a line of tab-separated fields to the claim. Ranks on other nodes leave that to the job.
sq_record() {
  local IFS=$'\t'
  [[ -n $sq_rank ]] || printf '%s\n' "$*" >>"$sq_files.claim"
}

# An empty file in the inbox tells the engine which claim to read.
sq_ring() {
  : >"$sq_study/inbox/${sq_trial}_$sq_attempt.$1"
}

# Succeeds for one job only, however many the scheduler starts for this attempt.
sq_claim() {
  local identity='' holder='' job mine
  read -r identity <"$sq_study/identity.json"
  if [[ $identity != *"\"$sq_uid\""* ]]; then
    echo "studyq: $sq_study is not visible on $sq_host, or holds another study" >&2
    exit 1
  fi
  sq_now
  printf -v job 'claim\tformat=1\tby=job\ttoken=%s\tindex=%s\tlead=%s\tjob=%s\t' \
    "$sq_token" "$sq_index" "$sq_lead" "$sq_job"
  printf -v mine '%shost=%s\tpid=%s\tat=%s' "$job" "$sq_host" "$$" "$sq_ms"
  set -o noclobber
  printf '%s\n' "$mine" 2>/dev/null >"$sq_files.claim"
  set +o noclobber
  # What the file says decides, since NFS can give the wrong answer to the call that made it.
  if ! IFS= read -r holder <"$sq_files.claim"; then
    echo "studyq: cannot write $sq_files.claim on $sq_host" >&2
    exit 1
  fi
  [[ $holder != "$mine" ]] || return 0
  if [[ $holder == "$job"* ]]; then
    sq_record ended why=requeued
    sq_ring end
  fi
  return 1
}

# The sizes let a reader on another host tell whether it sees the whole of the reports.
sq_publish_exit() {
  local metrics=0 log=0
  [[ ! -s $sq_files.metrics.jsonl ]] || metrics=$(wc -c <"$sq_files.metrics.jsonl")
  [[ -z $sq_reads_log ]] || log=$(wc -c <"$sq_files.log")
  sq_now
  sq_record exit "code=$sq_status" "signal=$sq_signal" "at=$sq_ms" "metrics=$metrics" "log=$log"
  sq_ring end
}
