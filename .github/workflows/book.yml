name: Test and publish

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: |
            3.13
            3.14
      - uses: actions/setup-node@v4
        with:
          node-version: 26
      - run: bash .ci/run
        env:
          YNAT_REPOSITORY: ${{ github.repository }}
      - uses: actions/upload-pages-artifact@v3
        with:
          path: _build/html
      - uses: actions/upload-artifact@v4
        with:
          name: course
          path: _build/html/course

  publish:
    if: github.ref == 'refs/heads/main'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    concurrency: pages
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v4

  # Colab and Binder open notebooks from a repository, so the students' copies get a branch of their own.
  course:
    if: github.ref == 'refs/heads/main'
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - run: git switch --orphan published-course
      - uses: actions/download-artifact@v4
        with:
          name: course
      - run: |
          git add --all
          git -c user.name=ynat -c user.email=ynat@example.org commit --message "The students' notebooks"
          git push --force origin published-course
