#!/bin/sh
# Builds a .deb around a kerntune binary that runs on this machine, and prints its path.
#
#   packaging/deb.sh BINARY [OUTPUT_DIR]
#
# Needs dpkg-dev. DEB_MAINTAINER names the packager.
set -eu

if [ $# -lt 1 ] || [ $# -gt 2 ] || [ ! -f "$1" ] || [ ! -x "$1" ]; then
    echo "usage: $0 BINARY [OUTPUT_DIR]" >&2
    exit 1
fi
source=$(dirname "$(realpath "$0")")/..
output=${2:-.}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
umask 022

root=$work/debian/kerntune
share=$root/usr/share
kerntune=$root/usr/bin/kerntune
install -D -m 755 "$1" "$kerntune"
strip "$kerntune"

mkdir -p "$root/DEBIAN" "$share/bash-completion/completions" "$share/zsh/vendor-completions" \
    "$share/fish/vendor_completions.d" "$share/kerntune" "$share/doc/kerntune" "$share/ansible/collections"
"$kerntune" man "$share/man/man1"
gzip -9n "$share"/man/man1/*
"$kerntune" completions bash >"$share/bash-completion/completions/kerntune"
"$kerntune" completions zsh >"$share/zsh/vendor-completions/_kerntune"
"$kerntune" completions fish >"$share/fish/vendor_completions.d/kerntune.fish"
cp -R "$source/schemas" "$source/playbooks" "$share/kerntune/"
cp -R "$source/ansible" "$share/ansible/collections/ansible_collections"
find "$share" -name __pycache__ -prune -exec rm -r {} +
cp -R "$source"/docs/. "$share/doc/kerntune/"
{
    echo "kerntune is under the MIT licence below or, at your choice, /usr/share/common-licenses/Apache-2.0."
    echo
    cat "$source/LICENSE-MIT"
} >"$share/doc/kerntune/copyright"
chmod -R u=rwX,go=rX "$root"

# dpkg-shlibdeps wants to run in a source package.
printf 'Source: kerntune\n\nPackage: kerntune\nArchitecture: any\n' >"$work/debian/control"
depends=$(cd "$work" && dpkg-shlibdeps --warnings=0 -O "$kerntune")
version=$("$kerntune" --version)
version=$(echo "${version##* }" | tr - '~')
architecture=$(dpkg --print-architecture)

cat >"$root/DEBIAN/control" <<END
Package: kerntune
Version: $version
Architecture: $architecture
Maintainer: ${DEB_MAINTAINER:-Local build <root@localhost>}
Installed-Size: $(du -sk "$root/usr" | cut -f 1)
Depends: ${depends#shlibs:Depends=}
Recommends: openssh-client
Suggests: ansible-core (>= 2.19), ethtool, git
Section: admin
Priority: optional
Description: plan and apply kernel, NIC and idle tuning across a Linux fleet
 Playbooks state boot parameters, kernel options, sysctls, ethtool and idle
 settings. kerntune compares them with each host over SSH, shows a plan, and
 converges the fleet. Hosts need no agent and no Python.
END
(cd "$root" && find usr -type f -exec md5sum {} + | sort -k 2 >DEBIAN/md5sums)

mkdir -p "$output"
package=$output/kerntune_${version}_$architecture.deb
dpkg-deb --root-owner-group --build "$root" "$package" >/dev/null
echo "$package"
