# shellcheck shell=sh
# Sourced from the project's root, after scripts/lib.sh: gets what tests and checks the page.

# The systems' own packages are older, so this installs none.
if ! has node || ! has npm || [ "$(node -p 'parseInt(process.versions.node)')" -lt 26 ]; then
    die "Node.js 26 or later is needed, with npm. Install it from https://nodejs.org"
fi
if ! cmp -s tests/browser/package-lock.json tests/browser/node_modules/installed.json; then
    npm ci --prefix tests/browser --ignore-scripts --no-audit --no-fund >&2
    cp tests/browser/package-lock.json tests/browser/node_modules/installed.json
fi
PATH=$PWD/tests/browser/node_modules/.bin:$PATH
