#!/busybox sh
# The first process of the emulated machine. It mounts the disk, and hands over to boot.sh there.
/busybox mkdir -p /bin /proc /disk
/busybox mount -t proc proc /proc
/busybox --install -s /bin
mount -t devtmpfs dev /dev
for module in /modules/*; do insmod "$module"; done
until mount -t ext4 -o noatime /dev/vda /disk; do sleep 1; done
cp -r /node /disk/node
exec switch_root /disk /bin/busybox sh /node/boot.sh
