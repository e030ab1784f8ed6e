# shellcheck shell=sh
# Sourced from the project's root, after scripts/lib.sh: gets what tests and checks the page.

need node nodejs
need npm npm
if ! cmp -s tests/browser/package-lock.json tests/browser/node_modules/installed.json; then
    npm ci --prefix tests/browser --ignore-scripts --no-audit --no-fund >&2
    cp tests/browser/package-lock.json tests/browser/node_modules/installed.json
fi
PATH=$PWD/tests/browser/node_modules/.bin:$PATH
