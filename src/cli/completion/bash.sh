# shellcheck shell=bash
_studyq() {
  local line=${COMP_LINE:0:COMP_POINT} words answer word
  # Split here, since COMP_WORDS is also cut at every = and :.
  # shellcheck disable=SC2162
  read -a words <<<"$line"
  [[ $line != *[^\\][[:space:]] ]] || words+=('')
  [[ ${words[0]} != *enqueue-study ]] || words=(studyq enqueue "${words[@]:1}")
  mapfile -t answer < <(studyq complete -- "${words[@]:1}" 2>/dev/null)
  COMPREPLY=()
  for word in "${answer[@]:1}"; do
    printf -v word %q "${word%%$'\t'*}"
    COMPREPLY+=("$word")
  done
  [[ ${answer[0]-} != files ]] || compopt -o default
}
complete -F _studyq studyq enqueue-study
