name: Self-check
on: [push, workflow_dispatch]
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "$python"
      - name: Install the checker
        run: pip install "./$wheel[class]"
      - name: Check the work
        run: |
          status=0
          for sheet in $sheets; do
            grade . --sheet "$sheet" > "$RUNNER_TEMP/feedback.txt" 2>&1 || status=1
            # Indented, so that it shows as plain text whatever it holds.
            { printf '\n## %s\n\n' "$sheet"; sed 's/^/    /' "$RUNNER_TEMP/feedback.txt"; } >> "$GITHUB_STEP_SUMMARY"
          done
          exit "$status"
