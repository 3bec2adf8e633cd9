# Prints the script that gives the next line this one's functions and aliases. Ours are taken away first, which is safe
# because the shell is leaving, and so is an `eval` of the user's, which would keep every later line from running.
_hr_list() {
  builtin unset -f _hr_report _hr_list _hr_trap _hr_verdict exit eval
  builtin unalias trap exit
  # A function with an extended pattern parses, and matches, only under extglob.
  builtin echo 'shopt -s extglob'
  builtin declare -f
  builtin declare -Fx
  builtin shopt -p extglob
  # Without these, a venv's `deactivate` would succeed and leave PATH as it is.
  builtin declare -p _OLD_VIRTUAL_PATH _OLD_VIRTUAL_PYTHONHOME
  builtin alias -p
  _hr_report() { return "$?"; }
  _hr_verdict() { return "$1"; }
  _hr_trap() { command trap "$@"; }
}
