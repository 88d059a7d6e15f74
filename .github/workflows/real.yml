name: Real k3s and RKE2

on:
  workflow_dispatch:
  schedule:
    - cron: "17 4 * * 1"

permissions:
  contents: read

jobs:
  cluster:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
        distribution: [k3s, rke2]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: pulumi/actions@v6
      - uses: azure/setup-kubectl@v4
      - name: Let the runner log in to itself
        run: |
          sudo apt-get update && sudo apt-get install -y openssh-server
          sudo systemctl start ssh
          install -d -m 700 ~/.ssh && chmod go-w ~
          ssh-keygen -q -t ed25519 -N '' -f ~/.ssh/id_ed25519
          cat ~/.ssh/id_ed25519.pub >> ~/.ssh/authorized_keys
          echo '{ "distribution": "${{ matrix.distribution }}", "servers": [{ "host": "127.0.0.1", "name": "runner" }] }' > "$RUNNER_TEMP/machines.json"
      - run: KUBEWRIGHT_MACHINES="$RUNNER_TEMP/machines.json" npm test
