# shellcheck shell=sh
# Sourced from the project's root, after scripts/lib.sh.

# make_venv FOLDER REQUIREMENTS: installs the packages, unless the folder has this very list already.
make_venv() {
    need python3 python3
    cmp -s "$2" "$1/installed.txt" && return
    python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' || die "Python 3.11 or later is needed"
    python3 -c 'import ensurepip' 2>/dev/null || install_package python3-venv
    echo "Installing $2 into $1" >&2
    python3 -m venv "$1"
    "$1/bin/pip" install --quiet --disable-pip-version-check --requirement "$2" >&2
    cp "$2" "$1/installed.txt"
}
