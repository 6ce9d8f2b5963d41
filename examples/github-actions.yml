# Copy to .github/workflows/webhooks.yml. The project needs rolchat among its dev dependencies,
# and an `npm start` that reads ROLCHAT_WEBHOOK_SECRET and listens on port 3000.
name: Webhooks

on: [push, pull_request]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
          package-manager-cache: false
      - run: npm ci
      # --no keeps npx from fetching some other package of this name.
      # --run gives the receiver a throwaway secret, so the job needs no real one.
      - run: npx --no -- rolchat check 3000 --run "npm start" --junit rolchat-check.xml
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: rolchat-check
          path: rolchat-check.xml
