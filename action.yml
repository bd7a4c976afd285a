name: hotlap
description: Time a pull request against its base in one job, comment with the result, and fail if it is slower.

inputs:
  command:
    description: The commands to time, one on each line.
    required: true
  build:
    description: The command that builds a revision.
    default: ""
  harness:
    description: With true, compare the benchmark results that the command prints or writes, and not its own time.
    default: "false"
  fail-above:
    description: Fail if something is surely more than this many percent worse.
    default: "5"
  flags:
    description: More flags for `hotlap bench`, with a shell's quoting, such as `--metric instructions`.
    default: ""
  base:
    description: The branch to compare with.
    default: ${{ github.base_ref || github.event.repository.default_branch }}
  working-directory:
    description: The folder in which to build and run.
    default: "."
  comment:
    description: With false, the result goes only to the job's summary.
    default: "true"
  name:
    description: Tells the comments of several jobs apart.
    default: ${{ github.job }}
  token:
    description: For the comment. It needs write access to pull requests.
    default: ${{ github.token }}

outputs:
  status:
    description: hotlap's exit status, which is 3 if the gate tripped.
    value: ${{ steps.compare.outputs.status }}
  comment-file:
    description: The path of the comment's Markdown.
    value: ${{ steps.compare.outputs.comment-file }}

runs:
  using: composite
  steps:
    - shell: bash
      run: sh "$GITHUB_ACTION_PATH/tools/action.sh" install

    - id: compare
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_BUILD: ${{ inputs.build }}
        INPUT_HARNESS: ${{ inputs.harness }}
        INPUT_FAIL_ABOVE: ${{ inputs.fail-above }}
        INPUT_FLAGS: ${{ inputs.flags }}
        INPUT_BASE: ${{ inputs.base }}
      run: sh "$GITHUB_ACTION_PATH/tools/action.sh" compare

    # A step of its own, so that the pull request's build and commands are not given the token.
    - if: inputs.comment == 'true' && github.event.pull_request.number
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        INPUT_NAME: ${{ inputs.name }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
        COMMENT_FILE: ${{ steps.compare.outputs.comment-file }}
      run: sh "$GITHUB_ACTION_PATH/tools/action.sh" comment

    - shell: bash
      env:
        STATUS: ${{ steps.compare.outputs.status }}
      run: exit "$STATUS"
