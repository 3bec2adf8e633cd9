# Reports the state once, from the main shell, with builtins alone, and keeps $?. The channel is a named pipe: a
# descriptor would be inherited by every command, and `exec 9>lock` would send the variables into the user's file.
_hr_report() {
  set -- "$?" "$_hr_channel"
  if [ "${BASH_SUBSHELL:-0}" = 0 ]; then
    _hr_channel=
    [ ! -p "$2" ] || {
      command pwd || command printf '%s\n' "${PWD-}"
      command printf '\0'; export -p; command printf '\0'; _hr_list; command printf '\0'
      command jobs -p
    } >>"$2" || :
  fi
  return "$1"
}
# What runs before the line's own action for EXIT, and after it.
_hr_on_exit='{ _hr_report && :; } 2>/dev/null' _hr_last=
trap "$_hr_on_exit" EXIT
