# The line may replace our EXIT trap with its own, and then leave through `exit` or `set -e`.
case :$SHELLOPTS: in
  *:posix:*)
    # Here a function cannot stand in for `exit`, so the line's trap is chained to ours.
    _hr_trap() { { eval "$_hr_chain"; } 2>/dev/null; _hr_trap "$@"; }
    alias trap=_hr_trap
    ;;
  *)
    # Bash scopes its ERR and RETURN traps by function, so here `trap` must stay the builtin.
    eval 'exit() { { _hr_report && :; } 2>/dev/null; builtin exit "$@"; }'
    trap '{ [[ $- != *e* ]] || _hr_report || :; } 2>/dev/null' ERR
    ;;
esac
