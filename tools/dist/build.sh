#!/bin/sh
# build.sh [ARCH...]: builds the tarball and the wheel for x86_64 and aarch64, in build/dist.
# $DIST_TOOLS names the folder of the toolchains, which are fetched and prepared once.
set -eu
umask 022
cd "$(dirname "$0")/../.."
tools=$(realpath -m "${DIST_TOOLS:-build/dist-tools}")
out=$PWD/build/dist

compile() {
    [ -f "$work/meson/build.ninja" ] ||
        meson setup "$work/meson" --cross-file "$tools/$arch/cross.ini" -Disal=enabled -Dlibdw=enabled \
            >"$work/setup.log" || { tail "$work/setup.log" >&2 && exit 1; }
    ninja -C "$work/meson" hotlap
}

stage() {
    rm -rf "$work/stage"
    mkdir -p "$tree"
    cp -R "$tools/$arch/bundle/." "$tree"
    # The program writes its own manual pages and completions, whatever its architecture.
    EMULATOR=qemu-$arch-static QEMU_LD_PREFIX=$sysroot QEMU_SET_ENV=LD_LIBRARY_PATH=$tree/lib/hotlap:$sysroot/lib64 \
        tools/install.sh "$work/meson/hotlap" "$tree"
    "$binutils-strip" --strip-debug "$tree/bin/hotlap"
    # An RPATH, unlike a RUNPATH, also serves the libraries that libdw needs, and is searched before the
    # LD_LIBRARY_PATH that is meant for the profiled program.
    # shellcheck disable=SC2016 # The loader expands it.
    patchelf --force-rpath --set-rpath '$ORIGIN/../lib/hotlap' "$tree/bin/hotlap"
}

# Every library that a file needs must be in the package or in glibc, and every symbol in glibc 2.28.
audit() {
    if grep -rlF "$tools" "$tree/bin" "$tree/lib" >&2; then
        echo "build.sh: these files hold a path into $tools" >&2 && exit 1
    fi
    for file in "$tree/bin/hotlap" "$tree"/lib/hotlap/*; do
        for library in $("$binutils-objdump" -p "$file" | sed -n 's/^ *NEEDED *//p'); do
            case $library in
            libc.so.6 | libm.so.6 | libdl.so.2 | libpthread.so.0 | librt.so.1 | ld-linux-*) ;;
            *) [ -f "$tree/lib/hotlap/$library" ] || { echo "build.sh: $file needs $library" >&2 && exit 1; } ;;
            esac
        done
        if "$binutils-objdump" -T "$file" | grep -E 'GLIBC_2\.(29|[3-9][0-9])' >&2; then
            echo "build.sh: $file needs a glibc newer than 2.28" >&2 && exit 1
        fi
    done
}

version=$(python3 tools/dist/wheels.py version)
[ $# != 0 ] || set -- x86_64 aarch64
mkdir -p "$out"
for arch in "$@"; do
    work=$PWD/build/dist-work/$arch
    name=hotlap-$version-linux-$arch
    tree=$work/stage/$name
    binutils=$tools/compilers/bin/$arch-conda-linux-gnu
    sysroot=$tools/compilers/$arch-conda-linux-gnu/sysroot
    mkdir -p "$work"
    tools/dist/toolchain.sh "$tools" "$arch"
    compile
    stage
    audit
    rm -f "$out"/hotlap-*"$arch".*
    tar -C "$work/stage" --sort=name --owner=0 --group=0 --numeric-owner -czf "$out/$name.tar.gz" "$name"
    python3 tools/dist/wheels.py pack "$tree" "manylinux_2_28_$arch" "$out"
    # The LGPL asks for the source of elfutils wherever the packages are offered.
    cp "$tools/$arch"/packages/elfutils_*.orig.tar.bz2 "$out"
done
ls "$out"
