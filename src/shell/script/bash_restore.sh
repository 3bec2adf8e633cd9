# A function that was defined in POSIX mode calls `trap` by this name, in a job too.
declare -F _hr_trap >/dev/null || _hr_trap() { command trap "$@"; }
# The functions were printed with their aliases already expanded.
shopt -u expand_aliases
# `command` keeps a definition that no longer parses from ending this line, and so every later one.
command eval "$_hr_definitions"; builtin shopt -s expand_aliases
