# As report.sh. zsh's own `export -p` prints arrays for PATH and its like, and numbers in other bases.
_hr_report() {
  builtin set -- "$?" "$_hr_channel"
  builtin emulate -L zsh
  builtin setopt no_multibyte
  (( ZSH_SUBSHELL == 0 )) || return $1
  _hr_channel=
  [[ -p $2 ]] || return $1
  builtin local _hr_name
  builtin local -a _hr_names
  {
    builtin printf '%s\n\0' "$PWD"
    for _hr_name in ${(k)parameters[(R)(scalar|integer|float)*-export*]}; do
      # A program sees a value only up to its first NUL.
      builtin printf 'export %s=%s\n' "$_hr_name" "${(qq)${(P)_hr_name}%%$'\0'*}"
    done
    builtin printf '\0'
    # Traps end with their line, and an `eval` of the user's would keep every later line from running.
    _hr_names=(${${(k)functions}:#(_hr_*|TRAP*|zshexit|eval)})
    (( $#_hr_names == 0 )) || builtin functions -- $_hr_names
    # Without these, a venv's `deactivate` would succeed and leave PATH as it is.
    builtin typeset -p _OLD_VIRTUAL_PATH _OLD_VIRTUAL_PYTHONHOME
    builtin alias -L
    builtin alias -sL
    builtin printf '\0%s' "${(k)jobstates}"
  } >>$2
  return $1
}
# The hook runs whatever EXIT trap the line sets, but not if `set -e` ends the shell inside a function.
_hr_at_exit() { { _hr_report || :; } 2>/dev/null; }
zshexit_functions=(_hr_at_exit)
trap '{ [[ ! -o errexit ]] || _hr_at_exit; } 2>/dev/null' ZERR
