#!/bin/sh
# check.sh CHECK...: installs hotlap in bare roots, as an ordinary user, and records a program there.
#
#     x86_64, aarch64   build/dist's tarball with only glibc 2.28 and on Debian 11; its wheel by pip, pipx and uv
#     source            `pip install .` and `pip install git+file://...` of the last commit, on Debian 11
#
# Run it as root, after `make dist`. The roots are kept in $DIST_TOOLS. Another architecture runs under
# qemu-user, through a binfmt_misc that is private to the check's namespace, which needs Linux 6.7.
set -eu
umask 022
cd "$(dirname "$0")/../.."
tools=$(realpath -m "${DIST_TOOLS:-build/dist-tools}")
home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
[ "$(id -u)" = 0 ] || { echo "check.sh: run this as root; it then becomes the user nobody" >&2 && exit 1; }

# debian_root NAME PACKAGE...: unpacks Debian 11's packages, and sets $root.
debian_root() {
    root=$tools/roots/$1
    shift
    [ ! -d "$root" ] || return 0
    rm -rf "$root.new"
    mkdir -p "$tools/roots"
    # shellcheck disable=SC2016 # These are apt's variables.
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
    mmdebstrap --quiet --variant=extract --architectures="$(echo "$arch" | sed 's/x86_64/amd64/; s/aarch64/arm64/')" \
        --skip=check/qemu --include="dash coreutils grep sed tar gzip python3-venv $*" \
        bullseye "$root.new" "deb ${DEBIAN_11_MIRROR:-$mirror} bullseye main"
    echo 'user:x:1000:1000::/home:/bin/sh' >"$root.new/etc/passwd"
    mkdir -p "$root.new/home" "$root.new/proc" "$root.new/sys" "$root.new/dev" "$root.new/tmp"
    mv "$root.new" "$root"
}

# A root with glibc's own libraries, and not even a shell.
glibc_root() {
    root=$tools/roots/glibc-$arch
    [ ! -d "$root" ] || return 0
    sysroot=$tools/compilers/$arch-conda-linux-gnu/sysroot
    mkdir -p "$root/lib64" "$root/home" "$root/proc" "$root/sys" "$root/dev" "$root/tmp"
    ln -s lib64 "$root/lib"
    (cd "$sysroot/lib64" && cp -L ld-linux-* libc.so.6 libm.so.6 libdl.so.2 libpthread.so.0 librt.so.1 "$root/lib64")
}

# inside COMMAND...: runs it in $root, without privileges, in a home folder that holds what is to be installed.
inside() {
    emulator=
    [ "$arch" = "$(uname -m)" ] || emulator=/usr/lib/binfmt.d/qemu-$arch.conf
    # shellcheck disable=SC2016 # The inner shell expands them.
    env -i -C / HOME=/home PATH=/home/.local/bin:/usr/bin:/bin PIP_NO_INDEX=1 PIP_FIND_LINKS=/home/wheels \
        PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_NO_CACHE_DIR=1 \
        setpriv --reuid=nobody --regid=nogroup --clear-groups unshare --map-root-user --mount sh -ec '
        root=$1 home=$2 emulator=$3
        shift 3
        if [ -n "$emulator" ]; then
            mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
            cat "$emulator" >/proc/sys/fs/binfmt_misc/register
        fi
        for folder in proc sys dev; do mount --rbind /$folder "$root/$folder"; done
        mount --bind "$home" "$root/home"
        mount -t tmpfs none "$root/tmp"
        exec unshare --map-user=1000 --map-group=1000 --root="$root" --wd=/home "$@"
        ' sh "$root" "$home" "$emulator" "$@"
}

# fresh_home REQUIREMENT...: the home gets the program to record, and these wheels from PyPI.
fresh_home() {
    find "$home" -mindepth 1 -delete
    cp tools/dist/spin.c "$home"
    "$tools/compilers/bin/$arch-conda-linux-gnu-gcc" -O1 -g tools/dist/spin.c -o "$home/spin"
    python3 -m pip download -q --disable-pip-version-check --only-binary=:all: --python-version=3.9 \
        --platform="manylinux2014_$arch" --platform="manylinux_2_28_$arch" -d "$home/wheels" "$@"
}

expect() {
    text=$1
    shift
    inside "$@" >"$home/output"
    grep -q "$text" "$home/output" || { cat "$home/output" && echo "FAILED: no $text from $*" && exit 1; }
}

# does_the_job TITLE PROGRAM: a static function's name and line show that elfutils was found, and its
# instructions that Capstone was.
does_the_job() {
    for sampler in auto timer; do
        rm -f "$home/spin.pprof" "$home/heap.pprof" "$home/report.html"
        inside "$2" record -q --sampler $sampler -o spin.pprof -- ./spin
        expect 'main;.*spin_here [0-9]' "$2" fold spin.pprof
    done
    expect 'spin\.c:[0-9]' "$2" top spin.pprof --by line
    expect '0x[0-9a-f]*  add ' "$2" top spin.pprof --source spin_here --asm --source-path .
    inside "$2" record -q --heap -o heap.pprof -- ./spin
    expect 'main;spin_here 10[0-9]\{5\}$' "$2" fold heap.pprof --metric inuse_space
    inside "$2" report -q spin.pprof -o report.html
    grep -q '<script' "$home/report.html"
    echo "ok: $1"
}

check_packages() {
    arch=$1
    fresh_home pip pipx tomli uv
    cp build/dist/hotlap-*"$arch".* "$home"
    wheel=$(basename "$home"/hotlap-*.whl)
    tar -C "$home" -xf "$home"/hotlap-*.tar.gz
    unpacked=/home/$(basename "$home"/hotlap-*.tar.gz .tar.gz)
    chown -R nobody:nogroup "$home"

    glibc_root
    does_the_job "$arch, the tarball, with only glibc 2.28" "$unpacked/bin/hotlap"
    debian_root "debian-$arch"
    does_the_job "$arch, the tarball, on Debian 11" "$unpacked/bin/hotlap"

    inside python3 -m venv venv
    inside venv/bin/pip install -q --no-compile "$wheel" pipx uv
    does_the_job "$arch, pip" venv/bin/hotlap
    [ -f "$home/venv/share/man/man1/hotlap-record.1" ]
    inside venv/bin/pip uninstall -qy hotlap
    inside venv/bin/pipx install -q "./$wheel"
    does_the_job "$arch, pipx" .local/bin/hotlap
    inside venv/bin/pipx uninstall -q hotlap
    inside venv/bin/uv tool install -q --offline "./$wheel"
    does_the_job "$arch, uv" .local/bin/hotlap
}

# The root holds what `make deps` installs, Python and git, so this also shows that list to be whole.
check_source() {
    arch=$(uname -m)
    fresh_home meson ninja
    git clone -q "file://$PWD" "$home/clone"
    chown -R nobody:nogroup "$home"
    debian_root debian-build git "$(tools/install-deps.sh --list build)"
    inside python3 -m venv venv
    inside venv/bin/pip install -q ./clone
    does_the_job "pip install ." venv/bin/hotlap
    inside venv/bin/pip uninstall -qy hotlap
    # The second build need not spend minutes on optimising again.
    inside env CFLAGS='-O0 -fno-lto' venv/bin/pip install -q git+file:///home/clone
    does_the_job "pip install git+file://" venv/bin/hotlap
}

for check in "$@"; do
    case $check in
    x86_64 | aarch64) check_packages "$check" ;;
    source) check_source ;;
    *) echo "check.sh: no check called $check" >&2 && exit 2 ;;
    esac
done
