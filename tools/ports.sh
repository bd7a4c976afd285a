#!/bin/sh
# ports.sh [PORT...]: builds hotlap in other ways, under build/ports, and tests each.
#
#     clone     a clone of the last commit builds, installs and runs the main job
#     clang     with clang, and without the Linux-only code or any optional library
#     aarch64   cross-compiled, and tested under qemu-user with NEON
#     macos     compiled against macOS's headers, from Zig; not linked or run
set -eu
cd "$(dirname "$0")/.."
root=$PWD
work=$root/build/ports
pytest="${PYTEST:-$root/build/venv/bin/pytest} -q -n auto --dist loadgroup"
checked="-Dunit_tests=enabled -Dwerror=true -Db_lto=false -Doptimization=2"
mkdir -p "$work"

port_clone() {
    folder=$(mktemp -d)
    trap 'rm -rf "$folder"' EXIT
    git clone -q "file://$root" "$folder/clone"
    make -s -C "$folder/clone" install PREFIX="$folder/prefix" >/dev/null
    cp examples/go-build.perf.zst "$folder"
    rm -rf "$folder/clone"
    (cd "$folder" && prefix/bin/hotlap show go-build.perf.zst | grep -q samples)
}

# shellcheck disable=SC2086 # These variables hold several words.
port_clang() {
    [ -f "$work/clang/build.ninja" ] || CC=clang-19 meson setup "$work/clang" $checked \
        -Dlinux=disabled -Dlibdw=disabled -Disal=disabled >/dev/null
    ninja -C "$work/clang"
    meson test -C "$work/clang" --print-errorlogs
    HOTLAP=$work/clang/hotlap $pytest -m 'not browser and not outside and not linux'
}

# Unpacks Debian's arm64 libraries into a folder, and leaves the system's packages alone.
fetch_sysroot() (
    mkdir -p "$1/lists/partial" "$1/packages"
    cd "$1/packages"
    apt="apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o APT::Sandbox::User=root
        -o Dir::State::Lists=$1/lists -o Dir::State::Status=/dev/null -o Dir::Cache=$1"
    $apt update
    $apt download libsqlite3-dev libsqlite3-0 zlib1g-dev zlib1g libzstd-dev libzstd1 libxxhash-dev \
        libxxhash0 libpcre2-dev libpcre2-8-0 libinih-dev libinih1 libexpat1-dev libexpat1 libcmocka-dev libcmocka0
    for package in *.deb; do dpkg -x "$package" "$1"; done
    ln -sf "$1"/lib/aarch64-linux-gnu/* "$1/usr/lib/aarch64-linux-gnu"
    ln -sf libz.so.1 "$1/usr/lib/aarch64-linux-gnu/libz.so"
)

# shellcheck disable=SC2086
port_aarch64() {
    sysroot=$work/sysroot
    libraries=$sysroot/usr/lib/aarch64-linux-gnu
    [ -e "$libraries/libz.so.1" ] || fetch_sysroot "$sysroot"
    printf '#!/bin/sh\nexec %s -L /usr/aarch64-linux-gnu -E LD_LIBRARY_PATH=%s "$@"\n' \
        "$(command -v qemu-aarch64)" "$libraries" >"$work/qemu"
    mkdir -p "$work/emulated"
    printf '#!/bin/sh\nexec %s %s "$@"\n' "$work/qemu" "$work/aarch64/hotlap" >"$work/emulated/hotlap"
    chmod +x "$work/qemu" "$work/emulated/hotlap"
    cat >"$work/aarch64.ini" <<END
[binaries]
c = 'aarch64-linux-gnu-gcc'
ar = 'aarch64-linux-gnu-ar'
strip = 'aarch64-linux-gnu-strip'
pkgconfig = 'pkg-config'
exe_wrapper = '$work/qemu'
[built-in options]
c_link_args = ['-L$libraries']
[properties]
sys_root = '$sysroot'
pkg_config_libdir = '$libraries/pkgconfig'
[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
END
    [ -f "$work/aarch64/build.ninja" ] ||
        meson setup "$work/aarch64" --cross-file "$work/aarch64.ini" $checked >/dev/null
    ninja -C "$work/aarch64"
    meson test -C "$work/aarch64" --print-errorlogs --timeout-multiplier 20
    "$work/emulated/hotlap" --version | grep neon
    # Debian 12's qemu aborts if a forked child of a threaded program starts a thread, as a suite's do.
    case $(qemu-aarch64 --version) in
    *'version 7.'*) chosen='not test_suite and not docs_examples' ;;
    *) chosen= ;;
    esac
    HOTLAP=$work/emulated/hotlap $pytest -k "$chosen" \
        -m 'not browser and not outside and not linux and not native'
}

port_macos() {
    [ -d "$work/zig" ] || python3 -m pip install -q --target "$work/zig" ziglang==0.13.0
    [ -f "$work/portable/build.ninja" ] ||
        meson setup "$work/portable" -Dlinux=disabled -Dlibdw=disabled -Disal=disabled >/dev/null
    mkdir -p "$work/headers"
    for header in expat expat_external ini pcre2 sqlite3 xxhash zconf zlib zstd zstd_errors; do
        cp "/usr/include/$header.h" "$work/headers"
    done
    sed -n 's|^ *"file": ".*/\(src/.*\.c\)",\{0,1\}$|\1|p' "$work/portable/compile_commands.json" |
        grep -v embedded | xargs -P "$(nproc)" -n 1 "$work/zig/ziglang/zig" cc -target aarch64-macos \
        -std=c17 -O0 -Wall -Werror -c -o "$work/object.o" -Isrc -I"$work/portable/src" \
        -I"$work/headers" -DHL_LINUX=0 -DHL_HAS_AGENT=0 -D_DARWIN_C_SOURCE -D_REENTRANT -DHL_VERSION='"0"'
}

[ $# != 0 ] || set -- clone clang aarch64 macos
for port in "$@"; do
    echo "== $port"
    ("port_$port")
done
