#!/bin/sh
# DHCPUSER lines from Kea's servers. Install as /usr/share/kea/scripts/dhcpuser
# (mode 755), and add to "Dhcp4" or "Dhcp6", with your system's library path:
#
#   "hooks-libraries": [{
#     "library": "/usr/lib/x86_64-linux-gnu/kea/hooks/libdhcp_run_script.so",
#     "parameters": {"name": "/usr/share/kea/scripts/dhcpuser", "sync": false}
#   }]
#
# Kea 3 also needs this there. Its lease cache does not tell the hook of an early renewal, even
# one from another circuit. Kea 2.2 has the cache off, and refuses the line.
#
#   "cache-threshold": 0.0,
#
# check.sh finds settings that leave the cache on.
export LC_ALL=C PATH=/usr/bin:/bin

# log ADDRESS CIRCUIT DURATION MAC [LAST_WORDS]
log() {
    case $1 in *:*) program=kea-dhcp6 ;; *) program=kea-dhcp4 ;; esac
    case $4 in ??:??:??:??:??:??) mac=$4 ;; *) mac=- ;; esac
    logger -t $program -p daemon.info -- \
        "DHCPUSER $1 on $2 duration $3 service-type - access-type - mac $mac${5-}"
}

# log6 NAME [DURATION]: the IPv6 lease whose variables begin with NAME. Kea's MAC can be the last holder's.
log6() {
    address=$(printenv "$1_ADDRESS")
    [ "$(printenv "$1_TYPE")" != IA_PD ] || address=$address/$(printenv "$1_PREFIX_LEN")
    log "$address" - "${2-$(printenv "$1_VALID_LIFETIME")}" - " client-id $(printenv "$1_DUID")"
}

# Kea passes the circuit in hex. Print it as text if it is printable and holds no
# keyword of the line, else as hex.
circuit() {
    hex=${QUERY4_OPTION_82_SUB_OPTION_1#0x}
    if echo "$hex" | grep -Eqx '([2-6][0-9A-F]|7[0-9A-E])+'; then
        text=$(echo "$hex" | basenc --base16 -d)
        if ! printf ' %s \n' "$text" | grep -Eiq ' (on|duration|service-type|access-type|mac) '; then
            printf %s "$text"
            return
        fi
    fi
    if [ -n "$hex" ] && [ ${#hex} -le 253 ]; then echo "0x$hex" | tr A-F a-f; else echo -; fi
}

# The node on which the circuit's name is unique: the remote id as one word, or else the relay.
node() {
    hex=${QUERY4_OPTION_82_SUB_OPTION_2#0x}
    if echo "$hex" | grep -Eqx '(2[D-F]|3[0-9A]|[46][1-9A-F]|[57][0-9A]|5F)+'; then
        echo " node $(echo "$hex" | basenc --base16 -d)"
    elif echo "$hex" | grep -Eqx '([2-6][0-9A-F]|7[0-9A-E])+'; then
        echo " node $(echo "$hex" | sed 's/../%&/g')"
    elif [ -n "$hex" ]; then
        echo " node 0x$hex" | tr A-F a-f
    elif [ "${QUERY4_GIADDR:-0.0.0.0}" != 0.0.0.0 ]; then
        echo " node $QUERY4_GIADDR"
    fi
}

case $1 in
leases4_committed)
    # A release, or the address that a client leaves for another.
    if [ "${DELETED_LEASES4_SIZE:-0}" -gt 0 ]; then
        log "$DELETED_LEASES4_AT0_ADDRESS" - 0 "$DELETED_LEASES4_AT0_HWADDR"
    fi
    # A DHCPDECLINE also commits a lease, which nobody holds.
    if [ "${LEASES4_SIZE:-0}" -gt 0 ] && [ "$LEASES4_AT0_STATE" = default ]; then
        log "$LEASES4_AT0_ADDRESS" "$(circuit)" "$LEASES4_AT0_VALID_LIFETIME" "$LEASES4_AT0_HWADDR" "$(node)"
    fi
    ;;
lease4_decline)
    log "$LEASE4_ADDRESS" - 0 "$LEASE4_HWADDR"
    ;;
leases6_committed)
    for at in $(seq 0 $((${DELETED_LEASES6_SIZE:-0} - 1))); do log6 "DELETED_LEASES6_AT$at" 0; done
    for at in $(seq 0 $((${LEASES6_SIZE:-0} - 1))); do
        [ "$(printenv "LEASES6_AT${at}_STATE")" != default ] || log6 "LEASES6_AT$at"
    done
    ;;
lease6_decline)
    log6 LEASE6 0
    ;;
esac
