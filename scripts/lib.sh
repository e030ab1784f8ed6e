# shellcheck shell=sh
# Sourced from the project's root by the scripts that need other programs.

tools=$PWD/target/tools
PATH=$tools/bin:$PATH:/usr/sbin:/sbin
# Debian keeps PostgreSQL's server programs off the path.
add_postgresql_to_path() {
    for postgresql in /usr/lib/postgresql/*/bin; do
        [ ! -d "$postgresql" ] || PATH=$PATH:$postgresql
    done
}
add_postgresql_to_path
export PATH

has() { command -v "$1" >/dev/null 2>&1; }

die() {
    echo "$0: $*" >&2
    exit 2
}

# need PROGRAM DEBIAN-PACKAGE: gets the program if it is missing, and starts no service.
need() {
    has "$1" && return
    if has apt-get && [ "${2#redis-}" != "$2" ]; then
        echo "$1 is missing: unpacking the package $2 into target/tools" >&2
        unpack_package "$1" "$2"
    elif has apt-get; then
        echo "$1 is missing: installing the package $2" >&2
        install_package "$2"
    elif has brew; then
        echo "$1 is missing: installing it with Homebrew" >&2
        case $2 in
            redis-*) brew install redis ;;
            *) brew install "${2%-utils}" ;;
        esac
    elif has dnf; then
        echo "$1 is missing: installing it with dnf" >&2
        as_root dnf install -y "*bin/$1"
    fi >&2 </dev/null || true
    add_postgresql_to_path
    has "$1" || die "could not get $1. Install it (on Debian, the package $2) and run this again"
}

as_root() {
    if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi
}

# Debian starts a package's service unless policy-rc.d forbids it, and enables it for the next boot.
install_package() {
    # shellcheck disable=SC2016 # expanded by the inner shell
    as_root sh -ec '
        policy=/usr/sbin/policy-rc.d
        if [ ! -e $policy ]; then
            trap "rm -f $policy" EXIT
            trap "exit 2" HUP INT TERM
            printf "#!/bin/sh\nexit 101\n" >$policy
            chmod +x $policy
        fi
        export DEBIAN_FRONTEND=noninteractive
        # A new machine is often still running its own updates.
        get() { apt-get install -qq --no-install-recommends -o DPkg::Lock::Timeout=300 "$1" >/dev/null; }
        get "$1" 2>/dev/null || { apt-get update -qq; get "$1"; }
        systemctl disable "$1.service" >/dev/null 2>&1 || true
    ' sh "$1"
}

# Needs no root: the package and the libraries that it lacks go under target/tools.
unpack_package() (
    mkdir -p "$tools/bin" "$tools/lists/partial" "$tools/packages" && cd "$tools/packages" || exit
    apt() { apt-get -q -o "Dir::State::Lists=$tools/lists" -o "Dir::Cache=$tools" -o APT::Sandbox::User=root "$@"; }
    apt update >/dev/null
    lacking=$(apt --simulate install --no-install-recommends "$2" | awk '$1 == "Inst" { print $2 }')
    # shellcheck disable=SC2086 # one word for each package
    apt download "$2" redis-tools $lacking >/dev/null || exit
    for package in *.deb; do dpkg -x "$package" "$tools/root" || exit; done
    cat >"$tools/bin/$1" <<END
#!/bin/sh
root=\$(dirname "\$0")/../root
for folder in "\$root"/usr/lib/*-linux-* "\$root"/lib/*-linux-*; do
    export LD_LIBRARY_PATH="\$folder\${LD_LIBRARY_PATH:+:\$LD_LIBRARY_PATH}"
done
exec "\$root/usr/bin/$1" "\$@"
END
    chmod +x "$tools/bin/$1"
)

# run_each FILE...: runs those that are executable, and stops at the first that fails.
run_each() {
    for step in "$@"; do
        [ -x "$step" ] || continue
        echo "== $step" >&2
        "./$step" || exit
    done
}
