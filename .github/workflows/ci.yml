# Runs .ci/run on every push. It needs the CUDA toolkit, but no GPU.
name: ci

on: [push, pull_request]

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: true

jobs:
  check:
    runs-on: ubuntu-24.04
    # The linters and the browser are Debian's packages.
    container: debian:12
    timeout-minutes: 90
    steps:
      - name: Install what the checkout needs
        run: apt-get -qq update && apt-get -qq -y install git ca-certificates curl bzip2
      - uses: actions/checkout@v5
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: cuda
          create-args: cuda-nvcc cuda-cudart-dev cuda-cudart-static cuda-cccl cuda-nvtx-dev cuda-version=13.0
          condarc: "channels: [conda-forge]"
      - name: Build, test and lint
        shell: bash -el {0}
        run: |
          git config --global --add safe.directory "$PWD"
          CXX=/usr/bin/g++ .ci/run
