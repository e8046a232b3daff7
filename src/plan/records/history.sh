# shellcheck shell=sh
# Reads a host's history. Journals are large, so only the parts that are asked for leave the host.
# shellcheck disable=SC2035

kt_history=/var/lib/kerntune/history

# Prints each journal's name, then FILE:TEXT for each outcome, each trial, and three parts of each header: its stamp,
# the runs that it takes back, and its end. Fails if the journals cannot be read.
# The lock's holder is printed before and after, since only its run may lack an outcome, and may begin or end meanwhile.
kt_show_runs() (
    cd "$kt_history" 2>/dev/null || { [ ! -e "$kt_history" ]; exit; }
    grep -saHm1 -e ^ ../pending/holder
    for kt_journal in *.journal; do
        [ -e "$kt_journal" ] || continue
        [ -r "$kt_journal" ] || exit 1
        printf '%s\n' "$kt_journal"
    done
    # It is one pattern, since BusyBox prints the matches of only one. Starting the parts with a rare letter, not with
    # a quote, makes grep more than twice as fast.
    grep -saHoEm1 '^\{[^[]*|undoes":\[[^]]*\]|undrain":null\}\}$' -- *.journal
    grep -saHm1 -e ^ -- *.outcome *.trial ../pending/holder
    :
)

kt_probe_runs() { kt_record runs kt_show_runs; }

# kt_probe_journal RUN: all but the lines of steps.
kt_probe_journal() { kt_record "journal $1" grep -a '^{' "$kt_history/$1.journal"; }

# Prints three lines for each of the newest runs that wrote the ledger: the run, its trial, and that step.
kt_show_ledger_copies() (
    cd "$kt_history" 2>/dev/null || exit 0
    kt_wanted=3
    grep -saHom1 ',"sequence":[0-9]*' -- *.journal | sort -t : -k 3,3nr | while IFS=: read -r kt_journal _; do
        kt_run=${kt_journal%.journal}
        # A run whose outcome is lost may have held. The planner checks its copy against what the host stores.
        ! grep -qs -e '^undone' -e '^partly-undone' -e "^$kt_run " -- "$kt_run.outcome" ../pending/holder || continue
        kt_copy=$(grep -aom1 '{"file":{"path":"/var/lib/kerntune/ledger.json".*' "$kt_journal") || continue
        read -r kt_trial 2>/dev/null <"$kt_run.trial" || kt_trial=
        printf '%s\n' "$kt_run" "$kt_trial" "$kt_copy"
        kt_wanted=$((kt_wanted - 1))
        [ "$kt_wanted" -gt 0 ] || break
    done
    :
)

kt_probe_ledger_copies() { kt_record 'ledger copies' kt_show_ledger_copies; }

kt_probe_journal_count() {
    set -- "$kt_history"/*.journal
    [ -e "$1" ] || shift
    kt_record 'journal count' echo $#
}

# kt_forget_runs RUN...: oldest first, so that no run outlasts the rollback that took it back.
kt_forget_runs() {
    for kt_run; do
        set -- "$@" "$kt_history/$kt_run.journal" "$kt_history/$kt_run.outcome" "$kt_history/$kt_run.trial"
        shift
    done
    rm -f "$@"
}
