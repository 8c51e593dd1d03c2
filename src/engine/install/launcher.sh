# shellcheck shell=sh disable=SC2154

is_recent() {
  [ -x "$1" ] && "$1" -e 'const [a, b] = process.versions.node.split("."); process.exit(a > 20 || (a == 20 && b >= 5) ? 0 : 1)'
}

# Version managers keep each Node.js beside the others, and remove old ones.
find_node() {
  "$sq_node" --version >/dev/null 2>&1 && return
  for sq_other in "${sq_node%/*/bin/*}"/*/bin/node "${sq_node%/*/*/bin/*}"/*/installation/bin/node; do
    # Beside ~/bin/node are other people's homes.
    # shellcheck disable=SC3067
    [ -O "$sq_other" ] && is_recent "$sq_other" && sq_node=$sq_other && return
  done
  sq_other=$(command -v node)
  is_recent "$sq_other" && sq_node=$sq_other && return
  sq_other=$(bash -lc 'command -v node' </dev/null 2>/dev/null | tail -n 1)
  is_recent "$sq_other" && sq_node=$sq_other && return
  echo "$(date): $sq_node is gone, and no other Node.js 20.5 or later was found. Run \`studyq engine install\` again." >&2
  return 1
}

has_studies() {
  set -- "$STUDYQ_HOME"/active/*
  [ -e "$1" ]
}

# The package may have been upgraded, and then it is the one to run; it may also be gone, or half replaced.
find_program() {
  sq_program=$sq_package/studyq.js
  [ -r "$sq_package/main.js" ] && "$sq_node" "$sq_program" --version >/dev/null 2>&1 || sq_program=$sq_copy/studyq.js
}

cd / || exit
if [ "${1-}" = job ]; then
  find_node && find_program && exec "$sq_node" "$sq_program" engine wake job "$2"
  exit 1
fi

has_studies || exit 0
# cron would mail whatever is printed, every minute. A full disk must not keep the engine away.
exec >/dev/null 2>&1
[ -z "$(find "$sq_log" -size +2000)" ] || mv -f "$sq_log" "$sq_log.1"
true >>"$sq_log" && exec 2>>"$sq_log"
find_node && find_program || exit
sq_engine=$("$sq_node" "$sq_program" engine wake "$sq_method") || exit
# Where logind clears up after a session, the engine would end with the cron job that started it. systemd would only
# complain of processes left over, every minute.
if [ "${1-}" = stay ] && [ -n "$sq_engine" ]; then
  while kill -0 "$sq_engine" 2>/dev/null; do sleep 5; done
fi
