# shellcheck shell=sh
# Sourced from the project's root, after scripts/lib.sh. Builds $LEASEDEX, and points it at a private
# Redis in $folder. Both go when the script ends, as does the process in $child, if there is one.
# Set profile=release first for an optimized build.
profile=${profile-}

has cargo || die "cargo is missing. Install Rust from https://rustup.rs"
need redis-server redis-server
cargo build --locked ${profile:+--release}
LEASEDEX=${CARGO_TARGET_DIR:-$PWD/target}/${profile:-debug}/leasedex

# wait_for PROCESS LOG COMMAND...: until the command succeeds. Fails with the log if the process ends or hangs.
wait_for() {
    process=$1 log=$2
    shift 2
    for _ in $(seq 1200); do
        "$@" && return
        kill -0 "$process" 2>/dev/null || break
        sleep 0.1
    done
    die "gave up waiting for $*. ${log##*/} has: $(cat "$log")"
}

folder=$(mktemp -d)
redis-server --port 0 --unixsocket "$folder/redis.sock" --dir "$folder" --save '' >"$folder/redis.log" &
redis=$!
child=
trap 'kill $child $redis 2>/dev/null || true; wait; rm -rf "$folder"' EXIT
trap 'exit 130' HUP INT PIPE TERM
wait_for $redis "$folder/redis.log" test -S "$folder/redis.sock"

# This machine's own settings stay out of it.
for name in $(env | sed -n 's/^\(LEASEDEX_[A-Z_]*\)=.*/\1/p'); do unset "$name"; done
export LEASEDEX LEASEDEX_REDIS="unix://$folder/redis.sock" LEASEDEX_CONFIG=/dev/null LEASEDEX_TIMEZONE=UTC

# serve COMMAND...: starts `serve` or `run` on a free port, and sets $url and $token.
serve() {
    "$LEASEDEX" "$@" --listen 127.0.0.1:0 --audit-log "$folder/audit.log" >"$folder/link" 2>"$folder/server.log" &
    child=$!
    wait_for $child "$folder/server.log" grep -qs '#token=' "$folder/link"
    url=$(sed 's|.*\(http://[^/]*\).*|\1|' "$folder/link")
    token=$(sed 's/.*#token=//' "$folder/link")
    export url token
}
