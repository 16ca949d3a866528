#!/bin/sh
# Two device files, an nvidia-smi that reports a card for each, and a mount.
set -eu
mkdir -p /data
mount -t tmpfs data /data
mknod /dev/nvidia0 c 1 3
mknod /dev/nvidia1 c 1 5
cat >/usr/local/bin/nvidia-smi <<'END'
#!/bin/sh
[ "$1" = -L ] || echo '<nvidia_smi_log>'
for device in /dev/nvidia[0-9]; do
    n=${device#/dev/nvidia}
    if [ "$1" = -L ]; then
        echo "GPU $n: NVIDIA A100-SXM4-40GB (UUID: GPU-$n)"
    else
        echo "<gpu id='00000000:F$n:00.0'><product_name>NVIDIA A100-SXM4-40GB</product_name>"
        echo "<minor_number>$n</minor_number></gpu>"
    fi
done
[ "$1" = -L ] || echo '</nvidia_smi_log>'
END
chmod 755 /usr/local/bin/nvidia-smi
