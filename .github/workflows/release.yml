# Builds the packages once, tests those very files on each system, and publishes them for a tag such as v1.2.3.
name: Release

on:
  pull_request:
  push:
    branches: [main]
    tags: ['v*']

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: node scripts/packaging/build.mjs
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: target/packages/*.tgz
          if-no-files-found: error

  test:
    name: test ${{ matrix.system.platform }} on Node ${{ matrix.node }}
    needs: build
    runs-on: ${{ matrix.system.runner }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        node: [20, 24]
        system:
          - { platform: linux-x64-gnu, runner: ubuntu-24.04 }
          - { platform: linux-arm64-gnu, runner: ubuntu-24.04-arm }
          - { platform: darwin-x64, runner: macos-15-intel }
          - { platform: darwin-arm64, runner: macos-15 }
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
      - uses: actions/download-artifact@v4
        with:
          name: packages
          path: target/packages
      - name: Let the agents' sandboxes run
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y bubblewrap socat zsh
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: npm ci --ignore-scripts
      - run: npm ci
        working-directory: __test__/agents
      - name: Put the packed files where the tests load them
        env:
          PLATFORM: ${{ matrix.system.platform }}
        run: |
          tar -xzf target/packages/hostrun-[0-9]*.tgz --strip-components 1 package/dist package/index.js
          tar -xzf target/packages/hostrun-binding-"$PLATFORM"-*.tgz --strip-components 1 "package/hostrun.$PLATFORM.node"
      - if: runner.os == 'Linux'
        run: node scripts/test.mjs --no-build --on node,bun
      - name: Run the Landlock sandbox where AppArmor forbids namespaces
        if: runner.os == 'Linux'
        run: |
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=1
          node scripts/test.mjs --no-build __test__/sandbox/landlock.test.mjs
      - name: Run the suites that need neither /proc nor setsid
        if: runner.os == 'macOS'
        run: >-
          node scripts/test.mjs --no-build --on node,bun __test__/api/*.test.mjs
          __test__/process/{run,start-errors,spawn,spawn-parity,stopping,inheritance,folders}.test.mjs
          __test__/agent/{summarize,saved}.test.mjs __test__/isolation/keychain.test.mjs
          __test__/shell/{state,definitions,output,lifecycle}.test.mjs __test__/qvac/{sandbox,tools}.test.mjs
          __test__/sandbox/seatbelt.test.mjs

  test-musl:
    name: test linux-${{ matrix.system.cpu }}-musl
    needs: build
    runs-on: ${{ matrix.system.runner }}
    timeout-minutes: 15
    strategy:
      fail-fast: false
      matrix:
        system:
          - { cpu: x64, runner: ubuntu-24.04 }
          - { cpu: arm64, runner: ubuntu-24.04-arm }
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          name: packages
          path: scripts/packaging/consumer
      - name: Install the packages on Alpine, and run the keeper
        working-directory: scripts/packaging/consumer
        env:
          CPU: ${{ matrix.system.cpu }}
        run: |
          docker run --rm --volume "$PWD:/project" --workdir /project --env CPU node:24-alpine sh -ec '
            npm install --offline ./hostrun-[0-9]*.tgz ./hostrun-binding-linux-"$CPU"-musl-*.tgz
            node keeper.mjs "$CPU"'

  test-windows:
    name: test win32-x64-msvc on Node ${{ matrix.node }}
    needs: build
    runs-on: windows-2025
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        node: [20, 24]
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
      - uses: actions/download-artifact@v4
        with:
          name: packages
          path: target/packages
      - name: Put the packed files where the tests load them
        run: |
          tar -xzf target/packages/hostrun-[0-9]*.tgz --strip-components 1 package/dist package/index.js
          tar -xzf target/packages/hostrun-binding-win32-x64-msvc-*.tgz --strip-components 1 package/hostrun.win32-x64-msvc.node
      - name: Run the portable suite, also on Codex and with a job's own limits, which Wine cannot do
        run: node scripts/test.mjs --no-build --on node,bun

  publish:
    if: github.ref_type == 'tag'
    needs: [test, test-musl, test-windows]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    environment: npm
    permissions:
      id-token: write
    steps:
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: actions/download-artifact@v4
        with:
          name: packages
      - name: Publish the platform packages, then the one that depends on them
        run: |
          version=${GITHUB_REF_NAME#v}
          test -f "hostrun-$version.tgz" || { echo "The tag is not the version in package.json." >&2; exit 1; }
          case $version in *-*) channel=next ;; *) channel=latest ;; esac
          for tarball in ./hostrun-binding-*.tgz "./hostrun-$version.tgz"; do
            # A run that failed halfway can be repeated.
            name=$(tar -xzOf "$tarball" package/package.json | jq -r .name)
            if [ -z "$(npm view "$name@$version" version 2>/dev/null)" ]; then
              npm publish "$tarball" --provenance --access public --tag "$channel"
            fi
          done
