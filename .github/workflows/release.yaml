# On a tag such as v0.1.0: a binary and an image for each architecture, and the chart.
# It is checked with actionlint, and has not been run.
name: release
on:
  push:
    tags: ["v*"]

permissions:
  contents: write
  packages: write

env:
  GH_TOKEN: ${{ github.token }}
  # A variable of the repository, such as registry.example.com/berth. With none, no image is pushed.
  IMAGE: ${{ vars.IMAGE }}
  REGISTRY_USER: ${{ secrets.REGISTRY_USER }}
  REGISTRY_PASSWORD: ${{ secrets.REGISTRY_PASSWORD }}

jobs:
  build:
    strategy:
      matrix:
        include:
          - {architecture: amd64, runner: ubuntu-22.04}
          - {architecture: arm64, runner: ubuntu-22.04-arm}
    runs-on: ${{ matrix.runner }}
    env:
      ARCHITECTURE: ${{ matrix.architecture }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install 1.95 --profile minimal && rustup default 1.95
      - run: scripts/image
      - run: |
          tar --create --gzip --file "berth-linux-$ARCHITECTURE.tar.gz" --directory target/release berth
          tar --create --file "image-$ARCHITECTURE.tar" --directory target/image .
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.architecture }}
          path: "*.tar*"

  publish:
    needs: build
    runs-on: ubuntu-22.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {merge-multiple: true}
      - run: scripts/tools >>"$GITHUB_PATH"
      - if: env.IMAGE != ''
        run: |
          name=$IMAGE:${GITHUB_REF_NAME#v}
          crane auth login "${IMAGE%%/*}" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_PASSWORD"
          for architecture in amd64 arm64; do
            mkdir "$architecture"
            tar --extract --file "image-$architecture.tar" --directory "$architecture"
            crane push "$architecture" "$name-$architecture"
          done
          crane index append --tag "$name" --manifest "$name-amd64" --manifest "$name-arm64"
      - run: |
          helm package deploy --version "${GITHUB_REF_NAME#v}" --app-version "${GITHUB_REF_NAME#v}"
          sha256sum berth-*.tar.gz berth-*.tgz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --generate-notes berth-*.tar.gz berth-*.tgz SHA256SUMS
