#!/bin/bash
# Run a command under MPICH on two hosts made of network namespaces, and count the bytes between them.
# Needs Linux and root:  benchmarks/two_hosts.sh fasthc phase --n 10000 --out map.npz
set -euo pipefail
space=fasthc$$-
launcher=$(mktemp)
trap 'rm "$launcher"; ip netns delete ${space}1; ip netns delete ${space}2' EXIT

for host in 1 2; do ip netns add $space$host; done
ip -n ${space}1 link add wire type veth peer name wire netns ${space}2
for host in 1 2; do
    ip -n $space$host address add 192.0.2.$host/24 dev wire
    ip -n $space$host link set wire up
    ip -n $space$host link set lo up
done
sleep 2  # The kernel takes up to a second to report a link as running.

# Stands in for rsh. With a host name and shared memory of its own, a rank can only use the wire.
cat > "$launcher" <<END
#!/bin/bash
host=\$1; shift
exec ip netns exec $space\${host##*.} unshare --uts --ipc --mount \\
    bash -c "hostname \$host && mount -t tmpfs none /dev/shm && \$*"
END
chmod +x "$launcher"

began=$SECONDS
export FI_PROVIDER=tcp UCX_TLS=tcp,self UCX_NET_DEVICES=wire
"$launcher" 192.0.2.1 mpiexec -launcher rsh -launcher-exec "$launcher" \
    -iface wire -hosts 192.0.2.1,192.0.2.2 -n 2 "${@@Q}"
echo "seconds: $((SECONDS - began))"
for counter in {tx,rx}_{bytes,packets}; do
    echo "$counter of the second host: $(ip netns exec ${space}2 cat /sys/class/net/wire/statistics/$counter)"
done
