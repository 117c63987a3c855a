# Copy to .github/workflows/vet.yml, and replace OWNER and the revision with where you get spike-hooks from.
name: vet
on: pull_request
permissions:
  contents: read
jobs:
  vet:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # the merge base must be there
          persist-credentials: false # the branch's tests run in this job
      - name: Switch to the base, so that no later step runs the branch's code unconfined
        run: git switch --detach "origin/$GITHUB_BASE_REF"
      - name: Fetch the authors' receipts, if they pushed any
        env:
          GH_TOKEN: ${{ github.token }}
        # A pattern may match nothing, so this fails only if the fetch does.
        run: git -c credential.helper='!gh auth git-credential' fetch origin 'refs/notes/spike*:refs/notes/spike*'
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install what the base's tests need
        run: pip install -e . pytest
      - name: Install the sandbox
        run: |
          sudo apt-get update && sudo apt-get install --yes bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0 # Ubuntu 24.04 and later need this
      - uses: OWNER/spike-hooks@v0.3.0
        with:
          fail-on: kill
          sandbox: true
          html: ${{ runner.temp }}/vet.html
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: vet
          path: ${{ runner.temp }}/vet.html
