name: spike-hooks vet
description: Judge branches from git objects, and say which to merge, which to read and which to throw out.
inputs:
  branches:
    description: Branches or commits, separated by spaces. By default, the pull request's head, or else HEAD.
    default: ${{ github.event.pull_request.head.sha }}
  base:
    description: The branch to judge against. Its .spike.toml is the policy.
    default: origin/${{ github.base_ref || github.event.repository.default_branch }}
  all:
    description: Set to true to judge every unmerged branch instead.
    default: "false"
  run-tests:
    description: Set to false to run none of the branches' code.
    default: "true"
  deep:
    description: Set to true to try every variant, however long that takes.
    default: "false"
  budget:
    description: The seconds that one branch's variants may take; 300, unless deep is true. What is not reached is left to read.
    default: ""
  sandbox:
    description: auto takes bubblewrap if it starts, and else the fence. true insists on bubblewrap. false confines nothing.
    default: auto
  html:
    description: A file to write the review page to, for a later step to upload.
    default: ""
  shard:
    description: This job's share of the branches, as I/N.
    default: 1/1
  fail-on:
    description: The mildest verdict that fails the step, kill or review.
    default: kill
  python:
    description: A Python 3.11 or newer to run spike-hooks itself. The tests use the job's own environment.
    default: python3
outputs:
  exit-code:
    description: 0 ship, 2 kill, 3 review, 1 could not be judged.
    value: ${{ steps.vet.outputs.exit-code }}
runs:
  using: composite
  steps:
    - name: Install spike-hooks
      shell: bash
      env:
        VET_PYTHON: ${{ inputs.python }}
      run: |
        # pip starts interpreters of its own, which -I does not cover.
        unset PYTHONPATH
        "$VET_PYTHON" -I -m venv "$RUNNER_TEMP/spike-hooks"
        cd "$RUNNER_TEMP"
        "$RUNNER_TEMP/spike-hooks/bin/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH"
    - name: Vet
      id: vet
      shell: bash
      # Inputs arrive as variables, so that a branch name is never read as shell.
      env:
        VET_BRANCHES: ${{ inputs.branches }}
        VET_BASE: ${{ inputs.base }}
        VET_ALL: ${{ inputs.all }}
        VET_RUN_TESTS: ${{ inputs.run-tests }}
        VET_DEEP: ${{ inputs.deep }}
        VET_BUDGET: ${{ inputs.budget }}
        VET_SANDBOX: ${{ inputs.sandbox }}
        VET_HTML: ${{ inputs.html }}
        VET_SHARD: ${{ inputs.shard }}
        VET_FAIL_ON: ${{ inputs.fail-on }}
      run: |
        arguments=("--base=$VET_BASE" "--shard=$VET_SHARD" --format=github "--summary=$GITHUB_STEP_SUMMARY")
        if [ "$VET_RUN_TESTS" != true ]; then arguments+=(--no-run); elif [ "$VET_DEEP" = true ]; then arguments+=(--deep); fi
        case "${VET_SANDBOX:-auto}" in
          auto) ;;
          false) arguments+=(--no-sandbox) ;;
          *) arguments+=(--sandbox) ;;
        esac
        if [ -n "$VET_BUDGET" ]; then arguments+=("--budget=$VET_BUDGET"); fi
        if [ -n "$VET_HTML" ]; then arguments+=("--html=$VET_HTML"); fi
        if [ "$VET_ALL" = true ]; then
          arguments+=(--all)
        else
          set -f
          arguments+=(-- ${VET_BRANCHES:-HEAD})
        fi
        code=0
        # Isolated, so that neither the job's PYTHONPATH nor the working directory can supply a module.
        "$RUNNER_TEMP/spike-hooks/bin/python" -I -m spike_hooks vet "${arguments[@]}" || code=$?
        echo "exit-code=$code" >> "$GITHUB_OUTPUT"
        if [ "$code" = 3 ] && [ "$VET_FAIL_ON" = kill ]; then code=0; fi
        exit "$code"
