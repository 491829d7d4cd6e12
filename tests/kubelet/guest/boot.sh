# Sets the emulated machine up, and runs containerd and the kubelet. The machine stops when the kubelet does.
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
mkdir -p /proc /sys /dev /run /tmp /var/log
mount -t proc proc /proc
/bin/busybox --install -s /bin
mount -t sysfs sys /sys
mount -t cgroup2 cgroup /sys/fs/cgroup
mount -t devtmpfs dev /dev
mkdir -p /dev/pts && mount -t devpts pts /dev/pts
mount -t tmpfs run /run
mount --make-rshared /
exec >/dev/hvc0 2>&1

hostname -F /node/hostname
echo '127.0.0.1 localhost' >/etc/hosts
echo 'root:x:0:0::/:/bin/sh' >/etc/passwd
: >/etc/resolv.conf
tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
# These are the usual addresses of qemu's user network.
ip link set lo up
ip link set eth0 up
ip address add 10.0.2.15/24 dev eth0
ip route add default via 10.0.2.2

# Wake-ups, task switches and garbage collection are slow under emulation, so have fewer of each.
echo 4000000 >/proc/self/timerslack_ns
mount -t debugfs debug /sys/kernel/debug
for setting in latency min_granularity wakeup_granularity; do
    echo 20000000 >"/sys/kernel/debug/sched/${setting}_ns"
done
export GOGC=400 GODEBUG=asyncpreemptoff=1

# The kubelet's loops can take all of a slow processor, so it gets less weight than the runtime and the Pods (39).
echo +cpu >/sys/fs/cgroup/cgroup.subtree_control
enter_cgroup() {
    mkdir "/sys/fs/cgroup/$1"
    echo "$2" >"/sys/fs/cgroup/$1/cpu.weight"
    echo $$ >"/sys/fs/cgroup/$1/cgroup.procs"
}

enter_cgroup runtime 20
containerd --config /node/containerd.toml --log-level warn &
until [ -S /run/containerd/containerd.sock ]; do sleep 1; done
until ctr -n k8s.io images import /images.tar; do sleep 1; done

enter_cgroup kubelet 15
kubelet --config /node/kubelet.yaml --kubeconfig /node/kubeconfig --housekeeping-interval 60s \
    --cloud-provider external --port "$(cat /node/port)"
