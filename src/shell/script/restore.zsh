# `cd -` goes by what zsh remembers, and not by OLDPWD.
[[ $OLDPWD == $PWD ]] || { cd -q -- "$OLDPWD" 2>/dev/null && { cd -q - >/dev/null || exit; }; }
eval "$_hr_definitions"
