#!/bin/sh
# package.sh PROGRAM FOLDER: builds a Debian package of the program in FOLDER, and prints its path.
set -eu
umask 022

program=$1 folder=$2
version=$("$program" --version | cut -d ' ' -f 2)
architecture=$(dpkg --print-architecture)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/debian/hotlap

"$(dirname "$0")/install.sh" "$program" "$root/usr"
strip "$root/usr/bin/hotlap"
gzip -9n "$root"/usr/share/man/man1/*
mv "$root/usr/share/zsh/site-functions" "$root/usr/share/zsh/vendor-completions"
cp "$root/usr/share/doc/hotlap/LICENSE" "$root/usr/share/doc/hotlap/copyright"

# dpkg-shlibdeps insists on a source package's control file, and takes nothing from it.
mkdir "$root/DEBIAN"
touch "$work/debian/control"
depends=$(cd "$work" && dpkg-shlibdeps -O debian/hotlap/usr/bin/hotlap)

cat >"$root/DEBIAN/control" <<END
Package: hotlap
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-hotlap maintainers} <${DEBEMAIL:-hotlap@localhost}>
Installed-Size: $(du -sk "$root/usr" | cut -f 1)
Depends: ${depends#shlibs:Depends=}
Recommends: libdw1, libcapstone4 | libcapstone5
Suggests: git, llvm, python3, slurm-client
Section: devel
Priority: optional
Description: profile, trace and benchmark analyser
 Given a profile, a trace or benchmark results, hotlap says where the time
 goes; given two, what changed and whether that is real. It also records
 profiles, times commands and drives profile-guided builds.
END

package=$folder/hotlap_${version}_$architecture.deb
dpkg-deb --root-owner-group -Zgzip --build "$root" "$package" >/dev/null
echo "$package"
