# Reports the state once, from the main shell, with builtins alone, and keeps $?. The channel is a named pipe: a
# descriptor would be inherited by every command, and `exec 9>lock` would send the variables into the user's file.
_hr_report() {
  set -- "$?" "$_hr_channel"
  if [ "${BASH_SUBSHELL:-0}" = 0 ] && [ -p "$2" ]; then
    _hr_channel=
    { command pwd || command printf '%s\n' "${PWD-}"; command printf '\0'; export -p; command printf '\0'; } >>"$2" || :
  fi
  return "$1"
}
trap '{ _hr_report && :; } 2>/dev/null' EXIT

# The line may replace that trap with its own, and then leave through `exit` or `set -e`.
case ${BASH_VERSION:+:${SHELLOPTS-}:} in
  '' | *:posix:*)
    # Here a function cannot stand in for `exit`, so the line's trap is chained to ours.
    _hr_trap() { { eval "$_hr_chain"; } 2>/dev/null; _hr_trap "$@"; }
    alias trap=_hr_trap
    ;;
  *)
    # Bash scopes its ERR and RETURN traps by function, so here `trap` must stay the builtin.
    eval 'exit() { { _hr_report && :; } 2>/dev/null; builtin exit "$@"; }'
    trap '{ [[ $- != *e* ]] || _hr_report || :; } 2>/dev/null' ERR
    ;;
esac
