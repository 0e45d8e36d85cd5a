# Publishes each version of library-mcp that reaches the default branch.
#
# - GitHub runs this file only from .github/workflows/ at the root of the repository. The package may be in any directory.
# - Publish the first version by hand. Just before you merge the second, add this file as the package's trusted publisher
#   on npmjs.com, and allow it "npm publish". A trusted publisher expires unless it publishes within two days.
# - Give this file no schedule: GitHub disables a file that has one when the repository is idle for 60 days.
name: "Publish library-mcp"

on:
  push:
  workflow_dispatch:

permissions: {}

concurrency:
  group: codemode-publish-library-mcp-${{ github.ref }}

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

  publish:
    needs: locate
    runs-on: ubuntu-latest
    permissions:
      contents: read
      id-token: write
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
      - name: Publish this version if it is new
        run: |
          version=$(node -p 'require("./package.json").version')
          if [ -n "$(npm view "$PACKAGE@$version" version 2> /dev/null)" ]; then
            echo "$PACKAGE@$version is published already."
            exit 0
          fi
          # npm compares this with the repository that the workflow ran in.
          npm pkg delete repository
          npm pkg set repository.type=git "repository.url=git+$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
          # The prepack script does this too, unless an .npmrc sets ignore-scripts.
          node runtime/addons/restore.js
          npm publish
