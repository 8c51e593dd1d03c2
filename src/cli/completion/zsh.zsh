#compdef studyq enqueue-study
_studyq() {
  local -a given answer choices
  given=("${(@Q)words[2,CURRENT]}")
  [[ $words[1] != *enqueue-study ]] || given=(enqueue "${given[@]}")
  answer=("${(@f)$(studyq complete -- "${given[@]}" 2>/dev/null)}")
  choices=(${${answer[2,-1]//:/\\:}/$'\t'/:})
  (( $#choices )) && _describe studyq choices && return
  [[ $answer[1] == files ]] && _files
}
if [[ $funcstack[1] == _studyq ]]; then
  _studyq "$@"
else
  (( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
  compdef _studyq studyq enqueue-study
fi
