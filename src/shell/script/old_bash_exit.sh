# With an EXIT trap set, bash 3.2 leaves a fatal error with the status of the command before it, which is often 0. So
# status 0 stands only if the line has reached its end, which empties _hr_channel, or has called `exit`.
_hr_verdict() {
  [[ $1 = 0 && -n $_hr_channel && -z ${_hr_exited-} ]] || return "$1"
  case $2 in
    # These get past the function and the alias that stand in for `exit`.
    'builtin exit'* | 'command exit'* | [\\\'\"]exit*) return 0 ;;
    'exec '*) _hr_fatal=127 ;;
    *) _hr_fatal=1 ;;
  esac
  return "$_hr_fatal"
}
_hr_on_exit='{ _hr_verdict "$?" "$BASH_COMMAND" && :; } 2>/dev/null; '$_hr_on_exit
_hr_last='{ [[ -z ${_hr_fatal-} ]] || builtin exit "$_hr_fatal"; } 2>/dev/null'
command trap "$_hr_on_exit; $_hr_last" EXIT
case :$SHELLOPTS: in *:posix:*) alias exit='_hr_exited=1 exit' ;; esac
