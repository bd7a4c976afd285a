# Builds and checks the packages, and builds and tests on macOS. A version's tag also drafts a release.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    container:
      image: debian:12
      options: --privileged # The checks mount and enter bare roots.
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make procps
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: git config --global --add safe.directory '*'
      - run: make dist
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: test "$GITHUB_REF_NAME" = "v$(python3 tools/dist/wheels.py version)"
      - name: Let an ordinary user make namespaces, which Ubuntu forbids
        run: sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: make dist-check
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: build/dist/
          if-no-files-found: error

  macos:
    runs-on: macos-15
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: brew install meson ninja pkgconf zstd xxhash pcre2 inih cmocka
      - run: pip install -r requirements-dev.txt && npm ci
      - run: make
      - run: meson configure build/release -Dunit_tests=enabled && meson test -C build/release --print-errorlogs
      - run: pytest -q -n auto --dist loadgroup -m 'not browser and not outside and not linux'

  draft:
    if: github.ref_type == 'tag'
    needs: [linux, macos]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: packages
      - run: |
          sha256sum -- * >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --draft --verify-tag --title "$GITHUB_REF_NAME" ./*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
