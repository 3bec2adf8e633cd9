# Waits in / for `{ set -- FOLDER CHANNEL LINE [OLDPWD]; }`. A text that is cut short lacks the last brace and ends the
# shell, so half of an `rm` never runs.
. /proc/self/fd/0
cd "${1:?}" || exit 1
case $# in 4) OLDPWD=$4 ;; *) unset OLDPWD ;; esac
# The receipt. Without it the host knows that nothing of the line has run.
echo >&3 || exit 1
exec 3>&- </dev/null
_hr_channel=$2 _hr_line=$3
set --
