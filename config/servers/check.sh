#!/bin/sh
# Fails if a server's settings would hide leases from the shipped hook, which no server warns of.
# Install as /usr/local/sbin/dhcpuser-check (mode 755), and have the server's unit run it first:
#
#   ExecStartPre=/usr/local/sbin/dhcpuser-check dhcpd /etc/dhcp/dhcpd.conf
#   ExecStartPre=/usr/local/sbin/dhcpuser-check kea /etc/kea/kea-dhcp4.conf
export LC_ALL=C PATH="$PATH:/usr/sbin"

case $#:${1-} in
2:dhcpd) version= ;;
2:kea) version=$(kea-dhcp4 -v 2>/dev/null || kea-dhcp6 -v) || exit 2 ;;
*) echo "usage: $0 dhcpd|kea FILE" >&2 && exit 2 ;;
esac

exec awk -v server="$1" -v settings="$2" -v version="$version" '
function fail(place, why) {
    print place ": " why
    failed = 1
}

# Hands each token outside comments to the check for this server, in included files too.
function read(file, nesting,    line, number, token, before, in_comment, status) {
    if (nesting > 10) return fail(file, "includes itself")
    while ((status = (getline line <file)) > 0) {
        number++
        while (match(line, in_comment ? "[*]/" : "\"([^\"\\\\]|\\\\.)*\"|#|//|/[*]|[-.0-9A-Za-z_]+|[{};]")) {
            token = substr(line, RSTART, RLENGTH)
            line = substr(line, RSTART + RLENGTH)
            if (token == "#" || token == "//") break
            if (token == "/*" || token == "*/") {
                in_comment = !in_comment
                continue
            }
            depth += (token == "{") - (token == "}")
            if (before == "include" && token ~ /^"/) read(substr(token, 2, length(token) - 2), nesting + 1)
            else if (server == "dhcpd") check_dhcpd(before, tolower(token), file ":" number)
            else check_kea(before, token, file ":" number)
            before = tolower(token)
        }
    }
    if (status < 0) fail(file, "cannot be read")
    close(file)
}

# dhcpd runs only the last block that it meets for an event, so each must log.
function check_dhcpd(before, token, place) {
    if (before == "dhcp-cache-threshold" && token != "0") fail(place, "set dhcp-cache-threshold to 0")
    if (before ~ /^(on|or)$/ && token ~ /^(commit|release)$/) {
        event = token; event_place = place; event_depth = depth; logs = 0
        seen[token] = 1
    }
    if (token ~ /^"dhcpuser /) logs = 1
    if (event != "" && depth == event_depth && token ~ /^[;}]$/) {
        if (!logs) fail(event_place, "this `on " event "` block competes with the one in dhcpuser.conf. Copy the statements of that block into it")
        event = ""
    }
}

function check_kea(before, token, place) {
    if (before !~ /^"cache-(threshold|max-age)"$/) return
    if (token + 0 != 0) fail(place, before " turns on the lease cache, which hides grants from the hook. Remove it")
    if (before == "\"cache-threshold\"" && depth == 2) is_cache_set = 1
}

BEGIN {
    read(settings, 0)
    if (server == "dhcpd" && !(seen["commit"] && seen["release"])) fail(settings, "include dhcpuser.conf")
    if (server == "kea" && int(version) >= 3 && !is_cache_set)
        fail(settings, "add \"cache-threshold\": 0.0 to \"Dhcp4\" or \"Dhcp6\". The lease cache hides grants from the hook")
    exit failed
}' >&2
