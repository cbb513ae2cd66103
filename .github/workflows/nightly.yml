# Holds the default branch against the last commit that passed. See docs/nightly.md.
name: nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      old:
        description: A commit or tag to take as the baseline. This is how a regression is accepted.
        type: string

# The results live in a branch. A cache or an artifact would expire, and the baseline with it.
permissions:
  contents: write

concurrency: nightly

jobs:
  compare:
    runs-on: ${{ vars.NIGHTLY_RUNNER || 'ubuntu-24.04' }}
    timeout-minutes: 120
    defaults:
      run:
        shell: bash
        working-directory: source
    steps:
      # Beside the results, so that a runner of one's own keeps its builds from night to night.
      - uses: actions/checkout@v5
        with:
          path: source
          ref: ${{ github.event.repository.default_branch }}
          fetch-depth: 0

      - name: Restore the results
        id: restore
        run: |
          mkdir -p ../results
          find ../results -maxdepth 1 -type f -delete
          if git show-ref --quiet origin/nightly-results; then
            git archive origin/nightly-results | tar -x -C ../results
          fi

      - name: Build and compare
        env:
          OLD: ${{ inputs.old }}
        run: |
          if [[ -z $OLD && -f ../results/baseline ]]; then OLD=$(<../results/baseline); fi
          benchmarks/nightly "${OLD:-HEAD}" HEAD ../results

      - name: Show the summary
        id: summary
        if: ${{ !cancelled() && steps.restore.outcome == 'success' && hashFiles('results/summary.md') != '' }}
        run: cat ../results/summary.md >>"$GITHUB_STEP_SUMMARY"

      - name: Publish the page
        if: ${{ !cancelled() && steps.summary.outcome == 'success' }}
        uses: actions/upload-artifact@v5
        with:
          name: nightly-${{ github.run_attempt }}
          path: |
            results/trends.html
            results/summary.md
            results/*.log

      - name: Keep the results
        if: ${{ !cancelled() && steps.summary.outcome == 'success' }}
        run: |
          git switch nightly-results || git switch --orphan nightly-results
          for file in history.jsonl nights.tsv baseline; do
            if [[ -f ../results/$file ]]; then
              cp "../results/$file" .
              git add "$file"
            fi
          done
          git -c user.name=nightly -c user.email=nightly@invalid commit -m "$(tail -n 1 nights.tsv)"
          git push origin nightly-results
