#!/bin/sh
# DHCPUSER lines from dnsmasq. Install as /usr/local/sbin/dhcpuser (mode 755), and add
# to dnsmasq.conf:
#
#   dhcp-script=/usr/local/sbin/dhcpuser
#   script-on-renewal
export LC_ALL=C PATH=/usr/bin:/bin
action=$1 mac=$2 address=$3

case $action in
add | old)
    # Neither a lease read back at start-up nor the loss of a host name is a grant.
    [ -n "$DNSMASQ_INTERFACE" ] && [ -z "$DNSMASQ_OLD_HOSTNAME" ] || exit 0
    duration=$DNSMASQ_TIME_REMAINING
    [ "$DNSMASQ_LEASE_EXPIRES" = 0 ] && duration=4294967295 # infinite
    [ -n "$duration" ] || exit 0
    ;;
del)
    # A lease that ran out needs no line.
    [ "${DNSMASQ_LEASE_EXPIRES:-0}" = 0 ] || [ "$DNSMASQ_LEASE_EXPIRES" -gt "$(date +%s)" ] || exit 0
    duration=0
    ;;
*) exit 0 ;;
esac

case $address in *:*) exit 0 ;; esac # DHCPv6
case $mac in ??:??:??:??:??:??) ;; *) mac=- ;; esac

# dnsmasq cuts the circuit at a NUL, so a binary one is dropped: its remains could name
# another line. Text that holds a keyword of the line is logged as hex.
circuit=$DNSMASQ_CIRCUIT_ID
case $circuit in '' | *[![:print:]]*) circuit=- ;; esac
if printf ' %s \n' "$circuit" | grep -Eiq ' (on|duration|service-type|access-type|mac) '; then
    circuit=0x$(printf %s "$circuit" | od -An -v -tx1 | tr -d ' \n')
    [ ${#circuit} -le 255 ] || circuit=-
fi

# The node on which that circuit's name is unique: its remote id, or else the relay. It must be one word.
node=$DNSMASQ_REMOTE_ID
case $node in '' | *[![:print:]]*) node=$DNSMASQ_RELAY_ADDRESS ;; esac
case $node in *[!0-9A-Za-z._:/-]*) node=$(printf %s "$node" | od -An -v -tx1 | tr -d '\n' | tr ' ' %) ;; esac
[ "$circuit" != - ] || node=

exec logger -t dnsmasq-dhcp -p daemon.info -- \
    "DHCPUSER $address on $circuit duration $duration service-type - access-type - mac $mac${node:+ node $node}"
