#!/bin/sh
# Installs or upgrades modeshift as a service on Raspberry Pi OS. Running it again is safe: the
# configuration and everything stored are left as they are.
#
#   sudo deploy/install.sh                 from this source folder, with dependencies from PyPI
#   sudo deploy/install.sh --wheels DIR    offline, from a folder of wheels (see docs/pi.md)
set -eu
umask 022

deploy=$(cd "$(dirname "$0")" && pwd)
venv=/opt/modeshift
config=/etc/modeshift/modeshift.toml

fail() { echo "error: $1" >&2; exit 2; }

case "$#:${1-}" in
    0:) set -- "$(dirname "$deploy")" ;;
    2:--wheels)
        wheels=$2
        set -- "$wheels"/modeshift-*.whl
        if [ $# != 1 ] || [ ! -f "$1" ]; then fail "$wheels must hold exactly one modeshift wheel"; fi
        set -- --no-index --find-links "$wheels" "$1" ;;
    *) fail "usage: install.sh [--wheels DIR]" ;;
esac
[ "$(id -u)" = 0 ] || fail "run this with sudo"
# The system's own Python: the service cannot read one that lives in a home folder.
/usr/bin/python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' ||
    fail "Python 3.11 or later is needed: use Raspberry Pi OS Bookworm or later"

# The new release is built and tried beside the old, so a failed upgrade changes nothing.
mkdir -p "$venv"
release=$(mktemp -d "$venv/release-XXXXXX")
trap 'rm -rf "$release"' EXIT
chmod 755 "$release"
/usr/bin/python3 -m venv "$release" || fail "install the package python3-venv"
"$deploy/pip.sh" "$release/bin/python" install --quiet "$@"
"$release/bin/python" -c 'import modeshift.cli.run'
ln -sfn "$release" "$venv/current"
trap - EXIT

cat > /usr/local/bin/modeshift <<EOF
#!/bin/sh
export MODESHIFT_CONFIG="\${MODESHIFT_CONFIG:-$config}"
exec $venv/current/bin/modeshift "\$@"
EOF
chmod 755 /usr/local/bin/modeshift

id modeshift > /dev/null 2>&1 ||
    useradd --system --user-group --no-create-home --shell /usr/sbin/nologin modeshift
install -d -m 750 -o modeshift -g modeshift /var/lib/modeshift
install -d -m 750 -g modeshift /etc/modeshift
if [ ! -e "$config" ]; then
    "$release/bin/modeshift" init --config "$config" > /dev/null
    sed -i 's|^state_dir = "state" *|state_dir = "/var/lib/modeshift"  |' "$config"
fi
install -D -m 644 "$deploy/modeshift.service" /etc/systemd/system/modeshift.service
install -D -m 644 "$deploy/99-modeshift.rules" /etc/udev/rules.d/99-modeshift.rules

if [ -d /run/systemd/system ]; then
    udevadm control --reload
    udevadm trigger --subsystem-match=tty
    systemctl daemon-reload
    systemctl try-restart modeshift
fi
find "$venv" -maxdepth 1 -name 'release-*' ! -path "$release" -exec rm -rf {} +
echo "Installed. The configuration is $config; docs/pi.md has the next steps."
