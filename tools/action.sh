#!/bin/sh
# action.sh install|compare|comment: the steps of the GitHub Action in action.yml.
set -eu

install() {
    command -v hotlap >/dev/null && return
    make -C "$GITHUB_ACTION_PATH" deps all
    echo "$GITHUB_ACTION_PATH/build" >>"$GITHUB_PATH"
}

# actions/checkout fetches one commit, so neither the base nor the fork point need be there.
fetch_base() {
    if [ "$(git rev-parse --is-shallow-repository)" = true ]; then
        git fetch --quiet --no-tags --unshallow origin "+refs/heads/$INPUT_BASE:$base" "$(git rev-parse HEAD)"
    elif ! git rev-parse --quiet --verify "$base" >/dev/null; then
        git fetch --quiet --no-tags origin "+refs/heads/$INPUT_BASE:$base"
    fi
}

compare() {
    base=refs/remotes/origin/$INPUT_BASE
    fetch_base
    eval "set -- $(printf %s "$INPUT_FLAGS" | tr '\n' ' ')"
    set -- --fail-above "$INPUT_FAIL_ABOVE" "$@"
    [ -z "$INPUT_BUILD" ] || set -- "$@" --build "$INPUT_BUILD"
    [ "$INPUT_HARNESS" != true ] || set -- "$@" --harness
    while read -r line; do
        [ -z "$line" ] || set -- "$@" "$line"
    done <<END
$INPUT_COMMAND
END
    comment=$(mktemp "$RUNNER_TEMP/hotlap-comment.XXXXXX")
    status=0
    sh "$GITHUB_ACTION_PATH/tools/pull-request.sh" "$base" "$@" >"$comment" || status=$?
    tee -a "$GITHUB_STEP_SUMMARY" <"$comment"
    printf 'status=%s\ncomment-file=%s\n' "$status" "$comment" >>"$GITHUB_OUTPUT"
}

# Each push replaces the job's earlier comment, which a hidden last line marks.
post() {
    HOTLAP_MARK="<!-- hotlap $INPUT_NAME -->"
    export HOTLAP_MARK
    body=$(printf '%s\n\n%s' "$(cat "$COMMENT_FILE")" "$HOTLAP_MARK")
    issues=repos/$GITHUB_REPOSITORY/issues
    earlier=$(gh api --paginate "$issues/$PULL_REQUEST/comments" \
        --jq '.[] | select(.body | endswith(env.HOTLAP_MARK)) | .id') || return
    if [ -n "$earlier" ]; then
        gh api --silent --method PATCH "$issues/comments/$(echo "$earlier" | head -n 1)" -f "body=$body"
    else
        gh api --silent --method POST "$issues/$PULL_REQUEST/comments" -f "body=$body"
    fi
}

case $1 in
install) install ;;
compare) compare ;;
comment) post || echo "::warning::Cannot comment, so the result is only in the job's summary." \
    "The token needs 'pull-requests: write', which that of a fork's pull request never has." ;;
esac
