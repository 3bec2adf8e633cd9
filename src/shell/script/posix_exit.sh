# The line may replace our EXIT trap with its own, and then leave through `exit` or `set -e`. A function cannot stand
# in for `exit`, so the line's trap is chained to ours.
_hr_trap() { { eval "$_hr_chain"; } 2>/dev/null; _hr_trap "$@"; }
alias trap=_hr_trap
# This shell has no way to print a function.
_hr_list() { :; }
