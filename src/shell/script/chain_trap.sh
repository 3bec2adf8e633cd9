# Stands in for `trap`: an action for EXIT runs after our report instead of replacing it.
# It replaces a stub at the first call, since parsing is most of what the prelude costs.
_hr_trap() {
  command trap "$@" || return
  {
    [ "${1-}" != -- ] || shift
    case ${1-} in -?*) return 0 ;; [0-9] | [Ee][Xx][Ii][Tt]) set -- - "$@" ;; esac
    for _hr_word do
      case $_hr_word in 0 | [Ee][Xx][Ii][Tt]) ;; *) continue ;; esac
      # A subshell shares $$ with the main shell, but not its children's parent.
      [ "$(exec /bin/sh -c 'echo "$PPID"')" = "$$" ] || return 0
      case $1 in -) _hr_action= ;; *) _hr_action=$1 ;; esac
      command trap "$_hr_on_exit"'; eval "$_hr_action"; '"$_hr_last" EXIT
    done
  } 2>/dev/null
}
