#!/bin/sh
# install-deps.sh [--list] GROUP...: installs what is missing for build, test, slurm, lint, ports, dist or bench.
# With --list, or where there is no apt, it only names the packages.
set -eu
PATH=$PATH:/usr/sbin

packages_of() {
    case $1 in
    build) echo build-essential meson ninja-build pkg-config libsqlite3-dev zlib1g-dev libzstd-dev \
        libisal-dev libxxhash-dev libpcre2-dev libinih-dev libdw-dev libexpat1-dev libcapstone-dev ;;
    test) echo libcmocka-dev libsimde-dev libbenchmark-dev python3-venv chromium firefox-esr fonts-dejavu-core git heaptrack valgrind hyperfine zstd fish mandoc zsh linux-perf \
        clang-19 lld-19 llvm-19 libclang-rt-19-dev bolt-19 libbolt-19-dev cmake ccache time python3-dev \
        musl-tools strace debuginfod "$(if [ "$(uname -m)" = x86_64 ]; then echo libc6-i386; fi)" "$(unless_present go golang-go)" \
        "$(session_bus)" "$(unless_present npm npm)" "$(unless_present cargo cargo-web)" "$(unless_present javac default-jdk-headless)" ;;
    slurm) echo slurm-wlm munge ;;
    ports) echo gcc-aarch64-linux-gnu libc6-dev-arm64-cross libstdc++-12-dev-arm64-cross qemu-user python3-pip ;;
    dist) echo qemu-user-static patchelf m4 bzip2 mmdebstrap python3-pip git ;;
    lint) echo clang-format clang-tidy shellcheck "$(unless_present npm npm)" ;;
    bench) echo clang-19 lld-19 llvm-19 libclang-rt-19-dev librust-lua52-sys-dev \
        hyperfine linux-perf time zstd libsimdjson-dev "$(unless_present npm npm)" "$(unless_present go golang-go)" \
        "$(unless_present cargo cargo-web)" ;;
    *) echo "install-deps: no group called $1" >&2 && exit 2 ;;
    esac
}

# Toolchains often come from elsewhere than the system's packages.
unless_present() {
    command -v "$1" >/dev/null 2>&1 || echo "$2"
}

installed() {
    dpkg-query -W -f '${Status}' "$1" 2>/dev/null | grep -q 'ok installed'
}

# The browsers depend on a session bus. apt's first choice would bring systemd and a system-wide D-Bus.
session_bus() {
    installed dbus-user-session || echo dbus-x11
}

# Debian enables and starts a package's service. The tests run private daemons instead (slurm.sh), so
# those that this script brought are turned off again. Those that were there before are left alone.
turn_off_new_services() {
    for name in $absent_services; do
        installed "$name" || continue
        echo "Turning off the $name service, which the tests do not use"
        $as_root update-rc.d "$name" disable
        $as_root service "$name" stop >/dev/null 2>&1 || true
    done
    if [ -n "$absent_man_db" ] && installed man-db; then
        echo "Turning off the daily timer of man-db, which came with fish"
        $as_root rm -f /etc/systemd/system/timers.target.wants/man-db.timer
        $as_root systemctl stop man-db.timer >/dev/null 2>&1 || true
    fi
}

list=
[ "${1:-}" != --list ] || { list=yes && shift; }
wanted=
for group in "$@"; do
    wanted="$wanted $(packages_of "$group")"
done

[ -z "$list" ] || { echo "$wanted" && exit 0; }

if ! command -v apt-get >/dev/null 2>&1; then
    echo "This system has no apt. If the next step fails, install its equivalents of Debian's:$wanted"
    exit 0
fi

missing=
for package in $wanted; do
    installed "$package" || missing="$missing $package"
done
[ -n "$missing" ] || exit 0

echo "Installing with apt:$missing"
as_root=
[ "$(id -u)" = 0 ] || as_root=sudo
absent_services=
for name in slurmd slurmctld munge; do
    installed "$name" || absent_services="$absent_services $name"
done
absent_man_db=
installed man-db || absent_man_db=yes
trap turn_off_new_services EXIT
trap 'exit 130' INT TERM
$as_root apt-get update -qq
# shellcheck disable=SC2086 # One word for each package.
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
