# Judges each skill and instruction file that a pull request changes. Copy it to .github/workflows/seasoned.yml.
name: Seasoned
on:
  pull_request:
    paths: [".agents/skills/**", ".claude/skills/**", "**/AGENTS.md", "**/CLAUDE.md", "**/GEMINI.md"]
permissions:
  contents: read

jobs:
  judge:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    env:
      BASE: ${{ github.event.pull_request.base.sha }}
      CASES: .agents/cases.zip # written by `seasoned cases export`
      MODEL: ${{ vars.SEASONED_MODEL }} # a litellm model
      MAX_USD: "5"
      MAX_TOKENS: "200000000" # high enough that the dollars run out first
      PRICE: "[10, 50]" # dollars for a million input and output tokens, used only if the model has no known price
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false

      - name: Install
        env:
          SEASONED_SOURCE: ${{ vars.SEASONED_SOURCE }} # a wheel, or a git+https:// address with a commit
        run: |
          sudo apt-get update && sudo apt-get install -y bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          pipx install "$SEASONED_SOURCE"
          # Install the project's dependencies here, as for its tests.

      - name: Take the cases from the base branch, where this pull request cannot change them
        run: |
          git show "$BASE:$CASES" > "$RUNNER_TEMP/cases.zip"
          seasoned cases import "$RUNNER_TEMP/cases.zip"
          seasoned config set budget.usd "$MAX_USD"
          seasoned config set budget.tokens "$MAX_TOKENS"
          seasoned config set model.price "$PRICE"
          seasoned config set model.name "$MODEL"
          seasoned config set replay.agent builtin

      - name: Replay the cases with and without each change
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }} # or the variable of your model's provider
        run: |
          git diff -z --name-only --no-renames "$BASE...HEAD" -- ':!*/seasoned-evidence.json' > "$RUNNER_TEMP/changed"
          declare -A judged
          status=0
          while IFS= read -r -d '' path <&3; do
            case "$path" in
              .agents/skills/* | .claude/skills/*)
                until [ -f "$path/SKILL.md" ] || [ "$path" = . ]; do path=$(dirname "$path"); done ;;
              AGENTS.md | CLAUDE.md | GEMINI.md | */AGENTS.md | */CLAUDE.md | */GEMINI.md) ;;
              *) continue ;;
            esac
            [ "$path" != . ] && [ -e "$path" ] || continue # it was deleted
            change="${path#.*/skills/} $(git rev-parse "HEAD:$path")" # a copy in the other folder is the same change
            [ -z "${judged[$change]:-}" ] || continue
            judged[$change]=1
            # It exits 1 if the change hurts, and 3 if it could not finish judging, as with a missing key.
            seasoned test "./$path" --base "$BASE" --summary "$GITHUB_STEP_SUMMARY" || status=1
          done 3< "$RUNNER_TEMP/changed"
          exit $status
