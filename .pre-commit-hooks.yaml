# Deletions and the post-* stages bring no file names, so every hook runs always, once.
- id: spike-snapshot
  name: spike-hooks snapshot
  description: Record names, harness hashes and policy in the git dir.
  entry: python -P -E -m spike_hooks hook snapshot
  language: python
  stages: [post-checkout]
  always_run: true
  pass_filenames: false
  require_serial: true
  minimum_pre_commit_version: "3.2.0"

- id: spike-gate
  name: spike-hooks gate
  description: Stop a commit that leaves a dangling name or edits the test harness.
  entry: python -P -E -m spike_hooks hook gate
  language: python
  stages: [pre-commit, prepare-commit-msg]
  always_run: true
  pass_filenames: false
  require_serial: true
  verbose: true
  minimum_pre_commit_version: "3.2.0"

- id: spike-receipt
  name: spike-hooks receipt
  description: Prove in the background that the commit's tests fail without its fix.
  entry: python -P -E -m spike_hooks hook receipt
  language: python
  stages: [post-commit, post-merge, post-rewrite]
  always_run: true
  pass_filenames: false
  require_serial: true
  verbose: true
  minimum_pre_commit_version: "3.2.0"
