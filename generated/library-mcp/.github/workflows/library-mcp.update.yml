# Keeps library-mcp in sync with its OpenAPI document: opens a pull request when the package would change.
#
# - GitHub runs this file only from .github/workflows/ at the root of the repository. The package may be in any directory.
# - In Settings, Actions, General, allow GitHub Actions to create pull requests.
# - If the document is private, set the secret LIBRARY_MCP_SPEC_HEADER ("Authorization: Bearer ...")
#   or LIBRARY_MCP_SPEC_URL.
name: "Update library-mcp"

on:
  push:
  schedule:
    - cron: "23 5 * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: codemode-library-mcp-${{ github.ref }}

env:
  PACKAGE: "library-mcp"

jobs:
  locate:
    if: github.event_name == 'schedule' || github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
    runs-on: ubuntu-latest
    permissions:
      contents: read
    outputs:
      directory: ${{ steps.locate.outputs.directory }}
    steps:
      - uses: actions/checkout@v7
      - name: Find the package's directory
        id: locate
        run: |
          config=$(git grep -lzE "\"name\": *\"$PACKAGE\"" -- ':(glob)**/codemode.json' | tr '\0' '\n' | head -n 1)
          test -n "$config" || { echo "No codemode.json names $PACKAGE."; exit 1; }
          echo "directory=$(dirname "$config")" >> "$GITHUB_OUTPUT"

  regenerate:
    needs: locate
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pull-requests: write
    defaults:
      run:
        working-directory: ${{ needs.locate.outputs.directory }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-node@v7
        with:
          node-version: 26
          package-manager-cache: false
      - name: Regenerate
        env:
          SPEC_HEADER: ${{ secrets.LIBRARY_MCP_SPEC_HEADER }}
          SPEC_URL: ${{ secrets.LIBRARY_MCP_SPEC_URL }}
        run: |
          options=(--bump --markdown)
          if [ -n "$SPEC_HEADER" ]; then options+=(--spec-header "$SPEC_HEADER"); fi
          if [ -n "$SPEC_URL" ]; then options+=(--spec "$SPEC_URL"); fi
          npx -y create-codemode-mcp@0.2 "${options[@]}" > "$RUNNER_TEMP/report.md"
          if [ -f package-lock.json ] && ! git diff --quiet package.json; then
            npm install --package-lock-only --ignore-scripts
          fi
      - name: Open or update the pull request
        env:
          GH_TOKEN: ${{ github.token }}
          BRANCH: codemode/library-mcp
        run: |
          # This job's token may not change a workflow.
          git add --all -- . ':(exclude).github'
          open=$(gh pr list --head "$BRANCH" --json number,isCrossRepository --jq 'map(select(.isCrossRepository | not))[0].number // empty')
          if git diff --cached --quiet; then
            if [ -n "$open" ]; then gh pr close "$open" --comment "The package is up to date."; fi
            exit 0
          fi
          title="Update $PACKAGE to $(node -p 'require("./package.json").version')"
          git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' commit -m "$title"
          gh auth setup-git
          git push --force origin "HEAD:refs/heads/$BRANCH"
          if [ -n "$open" ]; then
            gh pr edit "$open" --title "$title" --body-file "$RUNNER_TEMP/report.md"
          else
            gh pr create --head "$BRANCH" --title "$title" --body-file "$RUNNER_TEMP/report.md"
          fi

  # GitHub disables a scheduled workflow after 60 days without activity. Re-enabling it resets that timer.
  stay-enabled:
    if: github.event_name == 'schedule'
    runs-on: ubuntu-latest
    permissions:
      actions: write
    steps:
      - name: Keep the schedule running
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          file=$(basename "${GITHUB_WORKFLOW_REF%%@*}")
          gh api --method PUT "repos/$GITHUB_REPOSITORY/actions/workflows/$file/enable"
