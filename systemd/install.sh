#!/bin/sh
# Installs alight from this clone as a service: sudo systemd/install.sh
# Run it again to upgrade, or after changing the model on a Jetson. It keeps the config and the logs.
set -eu
cd "$(dirname "$0")/.."
[ "$(id -u)" = 0 ] || { echo "run this with sudo" >&2; exit 2; }
umask 022

packages="python3-venv python3-dev g++"
shared=""
if [ -e /etc/nv_tegra_release ]; then
    packages="$packages python3-libnvinfer gstreamer1.0-tools gstreamer1.0-plugins-good"
    shared="--system-site-packages" # TensorRT is a system package
elif [ "$(dpkg --print-architecture)" = armhf ]; then
    packages="$packages libopenblas0-pthread libgeos-c1v5 libopenjp2-7" # which the 32-bit wheels link to
fi
apt-get update -qq
# shellcheck disable=SC2086
apt-get install -y -qq $packages

# shellcheck disable=SC2086
/usr/bin/python3 -m venv $shared /opt/alight
/opt/alight/bin/pip install --quiet --prefer-binary --upgrade pip
/opt/alight/bin/pip install --prefer-binary .
if [ -n "$shared" ]; then
    PATH="/usr/local/cuda/bin:$PATH" CPATH=/usr/local/cuda/include LIBRARY_PATH=/usr/local/cuda/lib64 \
        /opt/alight/bin/pip install --prefer-binary '.[jetson]'
fi
ln -sf /opt/alight/bin/alight /usr/local/bin/alight

id alight >/dev/null 2>&1 || useradd --system --user-group --home-dir /var/lib/alight --shell /usr/sbin/nologin alight
for group in video render dialout; do
    if getent group $group >/dev/null; then usermod -aG $group alight; fi
done
install -d -m 750 -o alight -g alight /var/lib/alight
[ -e /etc/alight/alight.toml ] || install -D -m 640 -g alight systemd/alight.toml /etc/alight/alight.toml
install -m 644 systemd/alight.service /etc/systemd/system/

as_service() { (cd / && runuser -u alight -- env -i PATH=/usr/bin:/bin HOME=/var/lib/alight /opt/alight/bin/alight "$@" -c /etc/alight/alight.toml); }
systemctl stop alight 2>/dev/null || true
[ -z "$shared" ] || as_service engines || echo "No TensorRT engine was built, so alight will use the CPU" >&2
as_service doctor || echo "Put these right in /etc/alight/alight.toml, then: sudo systemctl restart alight" >&2
systemctl enable alight
if [ -d /run/systemd/system ]; then
    systemctl daemon-reload
    systemctl restart --no-block alight
fi
