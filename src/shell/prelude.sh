# Runs before every line, in the line's own shell, with builtins alone. Comment lines are stripped first.
#
# The line arrives in a variable, not an argument, so that `pkill -f server` does not match its own shell.
set -- "${__hostrun_line-}" "${__hostrun_channel-}"
unset __hostrun_line __hostrun_channel __hostrun_prelude
__hostrun_line=$1 __hostrun_channel=$2
set --

# A line too long for a variable arrives on stdin. Its end is marked, because half of an `rm` must never run.
if [ -z "$__hostrun_line" ]; then
  __hostrun_line=$(command -p cat)
  case $__hostrun_line in *__hostrun_end) __hostrun_line=${__hostrun_line%__hostrun_end} ;; *) exit 1 ;; esac
  exec </dev/null
fi

# Reports the state once, from the main shell, and keeps $?. The channel is a named pipe: a descriptor would be
# inherited by every command, and `exec 9>lock` would send the variables into the user's file.
__hostrun_report() {
  set -- "$?" "$__hostrun_channel"
  if [ "${BASH_SUBSHELL:-0}" = 0 ] && [ -p "$2" ]; then
    __hostrun_channel=
    { command pwd || command printf '%s\n' "${PWD-}"; command printf '\0'; export -p; command printf '\0'; } >>"$2" || :
  fi
  return "$1"
}

[ -z "$__hostrun_channel" ] || {
  trap '{ __hostrun_report && :; } 2>/dev/null' EXIT

  # The line may replace that trap with its own, and then leave through `exit` or `set -e`.
  case ${BASH_VERSION:+:${SHELLOPTS-}:} in
    '' | *:posix:*)
      # Here a function cannot stand in for `exit`, so the line's trap is chained to ours.
      __hostrun_trap() {
        command trap "$@" || return
        {
          [ "${1-}" != -- ] || shift
          case ${1-} in -?*) return 0 ;; [0-9] | [Ee][Xx][Ii][Tt]) set -- - "$@" ;; esac
          for __hostrun_word do
            case $__hostrun_word in 0 | [Ee][Xx][Ii][Tt]) ;; *) continue ;; esac
            # A subshell shares $$ with the main shell, but not its children's parent.
            [ "$(exec /bin/sh -c 'echo "$PPID"')" = "$$" ] || return 0
            case $1 in -) __hostrun_action= ;; *) __hostrun_action=$1 ;; esac
            command trap '{ __hostrun_report && :; } 2>/dev/null; eval "$__hostrun_action"' EXIT
          done
        } 2>/dev/null
      }
      alias trap=__hostrun_trap
      ;;
    *)
      # Bash scopes its ERR and RETURN traps by function, so here `trap` must stay the builtin.
      eval 'exit() { { __hostrun_report && :; } 2>/dev/null; builtin exit "$@"; }'
      trap '{ [[ $- != *e* ]] || __hostrun_report || :; } 2>/dev/null' ERR
      ;;
  esac
}
