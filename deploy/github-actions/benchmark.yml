# For .github/workflows/ of the repository that is measured. It needs the variables STEPWATCH_URL
# and STEPWATCH_SOURCE (git+URL of your clone of stepwatch, or the URL of its wheel), and a write
# token in the secret STEPWATCH_TOKEN.
name: benchmark

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  benchmark:
    # Pull requests from forks get no secrets.
    if: github.event_name == 'push' || github.event.pull_request.head.repo.full_name == github.repository
    runs-on: self-hosted
    env:
      STEPWATCH_URL: ${{ vars.STEPWATCH_URL }}
      STEPWATCH_PROJECT: ${{ github.event.repository.name }}
      RUN_KEY: ci-${{ github.run_id }}-${{ github.run_attempt }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0

      - name: Install stepwatch
        env:
          SOURCE: ${{ vars.STEPWATCH_SOURCE }}
        run: |
          python3 -m venv "$RUNNER_TEMP/stepwatch"
          "$RUNNER_TEMP/stepwatch/bin/pip" install --quiet "${SOURCE:?Set STEPWATCH_SOURCE}"

      - name: Run the benchmark
        run: pytest benchmarks --benchmark-json results.json

      - name: Send the results
        env:
          STEPWATCH_TOKEN: ${{ secrets.STEPWATCH_TOKEN }}
        run: |
          # Through a spool that outlasts the job: what cannot be sent now goes with the next job.
          stepwatch="$RUNNER_TEMP/stepwatch/bin/stepwatch"
          "$stepwatch" push results.json --run "$RUN_KEY" --suite benchmarks --spool "$HOME/stepwatch-spool"
          "$stepwatch" sync "$HOME/stepwatch-spool" || echo "::warning::Some results were not sent or not read."

      - name: Compare with the main branch
        if: github.event_name == 'pull_request'
        env:
          STEPWATCH_TOKEN: ${{ secrets.STEPWATCH_TOKEN }}
        run: |
          status=0
          "$RUNNER_TEMP/stepwatch/bin/stepwatch" check --run "$RUN_KEY" --markdown >> "$GITHUB_STEP_SUMMARY" || status=$?
          case "$status" in
            3) echo "::warning::The comparison is inconclusive." ;;
            4) echo "::warning::stepwatch could not judge this run." ;;
            *) exit "$status" ;;
          esac
