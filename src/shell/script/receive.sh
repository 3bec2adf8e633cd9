# Takes what the host sent out of the environment, so that no command inherits it.
#
# The line arrives in a variable, not an argument, so that `pkill -f server` does not match its own shell.
set -- "${_hr_line-}" "${_hr_channel-}" "${_hr_chain-}" "${_hr_definitions-}"
unset _hr_line _hr_channel _hr_chain _hr_definitions _hr_prelude
_hr_line=$1 _hr_channel=$2 _hr_chain=$3 _hr_definitions=$4
set --
