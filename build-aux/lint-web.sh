#!/bin/sh
# Checks the HTML report's sources and its browser test. With --fix, formats the sources first.
# Needs Node.js 18.18 or later with npm, mypy, flake8 and python3-selenium. The JavaScript linters
# are pinned in analyzer/html/page/package-lock.json, and installed beside it.
set -eu
cd "$(dirname "$0")/../analyzer/html/page"

if ! cmp -s package-lock.json node_modules/.installed-lock.json; then
  npm ci --ignore-scripts --no-audit --no-fund --loglevel=error
  cp package-lock.json node_modules/.installed-lock.json
fi
PATH=$PWD/node_modules/.bin:$PATH

if [ "${1-}" = --fix ]; then prettier --write --log-level warn ./*.js ./*.ts ./*.css; fi
prettier --check --log-level warn ./*.js ./*.ts ./*.css
tsc --project .
eslint --max-warnings 0 .
stylelint ./*.css
html-validate ./*.html

# Debian's Python is the one that has Debian's Selenium.
cd ../../../tests/browser
/usr/bin/python3 -m flake8 --max-line-length 100 .
/usr/bin/python3 -m mypy --strict --no-warn-return-any --allow-untyped-calls .
