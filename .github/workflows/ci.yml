# Tests every change, and publishes the site from main. In the repository's settings, set Pages to "GitHub Actions".
name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - name: Install WebKit, LaTeX and JupyterHub's proxy; the runner has Firefox and geckodriver
        run: |
          sudo apt-get update && sudo apt-get install -y webkit2gtk-driver xvfb
          sudo apt-get install -y --no-install-recommends texlive-latex-base texlive-latex-recommended
          sudo npm install --global configurable-http-proxy
      - run: make check-pins
      - run: make lint
      - run: make test
      - name: Allow the network namespace in which the wheel is tried offline
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - run: make check-wheel

  site:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - run: make site
      - uses: actions/upload-pages-artifact@v5
        with:
          path: build/site

  publish:
    if: github.ref == 'refs/heads/main' && github.event_name != 'pull_request'
    needs: [test, site]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v5
