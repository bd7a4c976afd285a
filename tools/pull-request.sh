#!/bin/sh
# pull-request.sh BASE [FLAG...] COMMAND...
#
# Times HEAD against the commit at which it left BASE, prints a comment in Markdown, and exits with
# hotlap's status: 3 if the gate tripped. The flags are those of `hotlap bench`, and --fail-above is
# 5 unless given. It needs hotlap, git and awk, and can be copied into any project.
set -eu

if [ $# -lt 2 ]; then
    echo "usage: $0 BASE [FLAG...] COMMAND..." >&2
    exit 2
fi

# The cause stays in the log: CI systems mask secrets there, and not in comments.
give_up() {
    printf '### Performance: fail\n\n%s See the log of the job.\n' "$2"
    exit "$1"
}

if ! base=$(git merge-base "$1" HEAD); then
    echo "$0: cannot find where HEAD left $1; fetch both, with 'git fetch --unshallow' in a shallow clone" >&2
    give_up 1 'The base could not be found.'
fi
shift

folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT
trap 'exit 130' INT TERM
status=0
hotlap bench --git "$(git rev-parse --short "$base")" "$(git rev-parse --short HEAD)" \
    --fail-above 5 --explain --markdown -o "$folder/report.md" "$@" >&2 || status=$?
[ -s "$folder/report.md" ] || give_up "$status" 'A revision could not be built or measured.'

# In view stay the gate, the verdicts of what moved, the significant rows of a harness's table, and
# the explanations. The rest is folded, and cut to fit GitHub's limit of 65,536 characters.
awk -v status="$status" '
    function put(place, text) {
        if (is_cut[place] || length(kept[place] text) > 30000)
            is_cut[place] = 1
        else
            kept[place] = kept[place] text "\n"
    }
    function print_place(place) {
        print kept[place] (is_cut[place] ? "\nThe report is too long, and is cut here.\n" : "")
    }
    NR == 1 {
        result = status ? "fail" : /^### Gate undecided/ ? "pass, but undecided" : "pass"
        sub(/^### /, "")
        put("shown", "### Performance: " result "\n\n" $0 ".")
        section = "gate"
        next
    }
    /^### / {
        section = /^### (slower|faster): / ? "moved" : /^### Why / ? "why" : "other"
        sub(/^/, "#")
    }
    /^$/ { place = ""; head = ""; next }
    /^\|/ && !place && /\| significant \|/ {
        getline rule
        head = "\n" $0 "\n" rule
        put(place = "folded", head)
        has_moved = 0
        next
    }
    head && /\| yes, (slower|faster) \|/ {
        put("shown", (has_moved++ ? "" : head "\n") $0)
        next
    }
    !place {
        is_verdict = section != "other" && /^(#|- |Note: )/
        place = section == "why" || is_verdict ? "shown" : "folded"
        put(place, "")
    }
    { put(place, $0) }
    END {
        print_place("shown")
        print "<details><summary>The rest of the report</summary>"
        print_place("folded")
        print "</details>"
    }
' "$folder/report.md"
exit "$status"
