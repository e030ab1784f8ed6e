# shellcheck shell=sh
# Sourced from the project's root, after scripts/lib.sh. Builds $LEASEDEX, and points it at a private
# Redis in $folder. Both go when the script ends, as does a server that `serve` started.

has cargo || die "cargo is missing. Install Rust from https://rustup.rs"
need redis-server redis-server
cargo build --locked
LEASEDEX=${CARGO_TARGET_DIR:-$PWD/target}/debug/leasedex

folder=$(mktemp -d)
redis-server --port 0 --unixsocket "$folder/redis.sock" --dir "$folder" --save '' >"$folder/redis.log" &
redis=$!
server=
trap 'kill $server $redis 2>/dev/null || true; wait; rm -rf "$folder"' EXIT
trap 'exit 130' HUP INT PIPE TERM
until [ -S "$folder/redis.sock" ]; do
    kill -0 $redis 2>/dev/null || die "Redis did not start: $(cat "$folder/redis.log")"
    sleep 0.1
done

# This machine's own settings stay out of it.
for name in $(env | sed -n 's/^\(LEASEDEX_[A-Z_]*\)=.*/\1/p'); do unset "$name"; done
export LEASEDEX LEASEDEX_REDIS="unix://$folder/redis.sock" LEASEDEX_CONFIG=/dev/null LEASEDEX_TIMEZONE=UTC

# serve COMMAND...: starts `serve` or `run` on a free port, and sets $url and $token.
serve() {
    "$LEASEDEX" "$@" --listen 127.0.0.1:0 --audit-log "$folder/audit.log" >"$folder/link" 2>"$folder/server.log" &
    server=$!
    until grep -qs '#token=' "$folder/link"; do
        kill -0 $server 2>/dev/null || die "the server did not start: $(cat "$folder/server.log")"
        sleep 0.1
    done
    url=$(sed 's|.*\(http://[^/]*\).*|\1|' "$folder/link")
    token=$(sed 's/.*#token=//' "$folder/link")
    export url token
}
