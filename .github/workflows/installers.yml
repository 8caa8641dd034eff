# Builds and self-tests every package. The repository variables TORCH_CPU_INDEX and TORCH_CUDA_INDEX hold the
# addresses of PyTorch's wheel indexes; see docs/installing.md.
name: Installers

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-22.04, edition: standard, index: TORCH_CPU_INDEX }
          - { os: ubuntu-22.04, edition: gpu, index: none }
          - { os: windows-2022, edition: standard, index: none }
          - { os: windows-2022, edition: gpu, index: TORCH_CUDA_INDEX }
          - { os: macos-14, edition: standard, index: none }
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - name: Make room for CUDA
        if: runner.os == 'Linux' && matrix.edition == 'gpu'
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - name: Install NSIS
        if: runner.os == 'Windows'
        run: choco install nsis --no-progress -y
      - name: Build and self-test
        shell: bash
        env:
          EDITION: ${{ matrix.edition }}
          INDEX: ${{ vars[matrix.index] }}
        run: python installer/build.py --edition "$EDITION" --torch-index "$INDEX"
      - uses: actions/upload-artifact@v4
        with:
          name: RailApp-${{ matrix.os }}-${{ matrix.edition }}
          path: dist/*
          compression-level: 0
          if-no-files-found: error
