# Definitions too long for a variable arrive on descriptor 3. Without them, the line would run other commands.
_hr_definitions=$(command -p cat <&3) || exit
exec 3<&-
