# A line too long for a variable arrives on stdin. Its end is marked, because half of an `rm` must never run.
_hr_line=$(command -p cat)
case $_hr_line in *_hr_end) _hr_line=${_hr_line%_hr_end} ;; *) exit 1 ;; esac
