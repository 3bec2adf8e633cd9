#!/bin/bash
# Runs tests on Debian's kernel, in a throw-away machine that has no network and sees this one's files read-only:
#
#   scripts/test-in-vm.sh [--on LANES] [FILE…]
#
# Without arguments it runs the sandbox's tests, as root and unprivileged. It needs Debian on x86-64, the packages
# qemu-system-x86 and cpio, and a checkout outside /tmp in which `npm test` has run.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
[ $# -gt 0 ] || set -- --on node,node+unprivileged __test__/sandbox/*.test.mjs

# In the order of loading.
modules=(virtio_ring virtio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci netfs fscache 9pnet 9pnet_virtio 9p)
limit_seconds=3600

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
apt-get download -qq busybox-static "$(apt-cache depends linux-image-amd64 | awk '/Depends:/ { print $2 }')"
for package in ./*.deb; do dpkg-deb -x "$package" unpacked; done

mkdir -p initrd/host
cp unpacked/bin/busybox initrd/
for module in "${modules[@]}"; do find unpacked -name "$module.ko" -exec cp {} initrd/ \;; done
{
  printf 'export PATH=%q; cd %q; uname -r\n' "$PATH" "$checkout"
  printf '%q ' node scripts/test.mjs --no-build "$@"
  printf '\necho "The tests ended with $?"; /run/busybox poweroff -f\n'
} > initrd/tests
cat > initrd/init << END
#!/busybox sh
for module in ${modules[*]}; do /busybox insmod /\$module.ko; done
/busybox mount -t 9p -o ro,trans=virtio,version=9p2000.L,msize=512000,cache=loose host /host
for mount in proc:proc sysfs:sys cgroup2:sys/fs/cgroup devtmpfs:dev devpts:dev/pts tmpfs:dev/shm tmpfs:tmp tmpfs:var/tmp tmpfs:run; do
  /busybox mkdir -p /host/\${mount#*:}
  /busybox mount -t \${mount%:*} none /host/\${mount#*:}
done
/busybox ln -s /proc/self/fd /host/dev/fd
for link in 0:stdin 1:stdout 2:stderr; do /busybox ln -s /proc/self/fd/\${link%:*} /host/dev/\${link#*:}; done
/busybox cp /busybox /tests /host/run/
# Not chroot, under which no user namespace can be made.
exec /busybox switch_root /host /bin/bash /run/tests
END
chmod +x initrd/init
(cd initrd && find . | cpio --quiet -o -H newc) > initrd.cpio

# The tests that could change a machine run only where the kernel was started with hostrun.throwaway.
timeout --foreground $limit_seconds qemu-system-x86_64 -accel tcg -cpu max -m 6144 -smp 1 -nodefaults -nic none \
  -display none -serial stdio -no-reboot -kernel unpacked/boot/vmlinuz-* -initrd initrd.cpio \
  -append 'console=ttyS0 quiet panic=-1 mitigations=off no_timer_check hostrun.throwaway' \
  -virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap < /dev/null | tee console
grep -q '^The tests ended with 0' console
