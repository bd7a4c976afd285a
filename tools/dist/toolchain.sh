#!/bin/sh
# toolchain.sh FOLDER ARCH: prepares in FOLDER what a build for glibc 2.28 on ARCH needs, unless it is there.
#
#     compilers/, kernel/   GCC, glibc 2.28 and Linux's headers, from conda-forge
#     ARCH/debian/          Debian 12's libraries, the same releases that `make` links
#     ARCH/bundle/          the shared libraries and the licences that go into the packages
#     ARCH/cross.ini        all of that, described for Meson
set -eu

tools=$1 arch=$2
here=$tools/$arch
debian=$here/debian
libraries=$debian/usr/lib/$arch-linux-gnu
target=$arch-conda-linux-gnu
binutils=$tools/compilers/bin/$target

runtime_packages="libsqlite3-0 libzstd1 libxxhash0 libpcre2-8-0 libinih1 libexpat1 libisal2 zlib1g libcapstone4"
header_packages="libsqlite3-dev libzstd-dev libxxhash-dev libpcre2-dev libinih-dev libexpat1-dev libisal-dev
    zlib1g-dev libdw-dev libelf-dev liblzma-dev"

conda_create() {
    prefix=$tools/$1
    shift
    [ -d "$prefix/conda-meta" ] || MAMBA_ROOT_PREFIX=$tools/mamba \
        micromamba create -qy -p "$prefix" -c conda-forge --override-channels "$@"
}

# apt with this system's sources, but its own state, so that the system's packages are left alone.
apt() {
    case $arch in
    x86_64) name=amd64 ;;
    aarch64) name=arm64 ;;
    esac
    apt-get -qq -o "APT::Architecture=$name" -o "APT::Architectures=$name" -o "APT::Sandbox::User=$(id -un)" \
        -o "Dir::State::Lists=$here/lists" -o Dir::State::Status=/dev/null -o "Dir::Cache=$here" \
        -o "Dir::Etc::SourceList=$here/sources.list" -o Dir::Etc::SourceParts=- -o Acquire::Languages=none "$@"
}

fetch_libraries() (
    mkdir -p "$here/lists/partial" "$here/packages"
    cd "$here/packages"
    # shellcheck disable=SC2016 # These are apt's variables.
    apt-get indextargets --format '$(REPO_URI) $(RELEASE)' 'Origin: Debian' 'Component: main' | sort -u |
        sed -n -e '/ bookworm$/s/.*/deb & main\ndeb-src & main/p' -e '/ bookworm-security$/s/.*/deb & main/p' \
            >"$here/sources.list"
    [ -s "$here/sources.list" ] || { echo "toolchain.sh: this needs Debian 12, after apt-get update" >&2 && exit 1; }
    apt update
    # shellcheck disable=SC2086 # One word for each package.
    apt download $runtime_packages $header_packages
    apt source --download-only elfutils
    for package in *.deb; do dpkg -x "$package" "$debian"; done

    # Without these links the linker takes the archives. Debian has no archive of ISA-L.
    find "$libraries" -name '*.so' -not -name libisal.so -delete
    cp -L "$debian/lib/$arch-linux-gnu/libz.so.1" "$libraries/libz.so.1"
    ln -s libz.so.1 "$libraries/libz.so"
    # This file names the wrong folder, which lets Meson find the compiler's own libzstd.
    sed -i "s|^libdir=.*|libdir=/usr/lib/$arch-linux-gnu|" "$libraries/pkgconfig/libzstd.pc"
    # arc4random_buf came with glibc 2.36. For Expat's eight bytes of salt, getentropy does the same.
    "$binutils-objcopy" --redefine-sym arc4random_buf=getentropy "$libraries/libexpat.a"
)

# Debian's libdw needs glibc 2.34, so this one is compiled, from the unchanged upstream source.
build_elfutils() (
    mkdir -p "$here/elfutils"
    cd "$here/elfutils"
    tar -xf "$here"/packages/elfutils_*.orig.tar.bz2 --strip-components=1
    ./configure -q --host="$target" --disable-debuginfod --disable-libdebuginfod --disable-nls \
        --disable-dependency-tracking --without-bzlib --without-lzma --without-zstd \
        CC="$binutils-gcc" AR="$binutils-ar" RANLIB="$binutils-ranlib" READELF="$binutils-readelf" \
        CFLAGS='-O2 -w' CPPFLAGS="-idirafter $debian/usr/include" LDFLAGS="-L$libraries -s" >build.log 2>&1 ||
        { tail build.log >&2 && exit 1; }
    for step in lib/libeu.a libelf/libelf.so libcpu/libcpu_pic.a backends/libebl_backends_pic.a \
        libebl/libebl_pic.a libdwelf/libdwelf_pic.a libdwfl/libdwfl_pic.a libdw/libdw.so; do
        make -s -j "$(nproc)" -C "${step%/*}" "${step#*/}" >>build.log 2>&1 || { tail build.log >&2 && exit 1; }
    done
)

gather_bundle() {
    shared=$here/bundle/lib/hotlap
    licences=$here/bundle/share/doc/hotlap/licences
    mkdir -p "$shared" "$licences"
    cp -L "$libraries/libisal.so.2" "$libraries/libz.so.1" "$libraries/libcapstone.so.4" "$shared"
    cp "$here/elfutils/libelf/libelf.so" "$shared/libelf.so.1"
    cp "$here/elfutils/libdw/libdw.so" "$shared/libdw.so.1"

    cp "$(dirname "$0")/bundled.md" "$licences/README.md"
    for package in $runtime_packages libdw-dev; do
        cp "$debian/usr/share/doc/$package/copyright" "$licences/${package%-dev}.txt"
        dpkg-deb --show "$here/packages/${package}_"*.deb | sed 's/-dev//'
    done >"$licences/versions.txt"
    # Debian's copyright files refer to these for the full texts.
    for name in Apache-2.0 BSD GPL-2 GPL-3 LGPL-2.1 LGPL-3; do
        cp "/usr/share/common-licenses/$name" "$licences/$name.txt"
    done
    cp "$tools/compilers/share/licenses/libstdc++/RUNTIME.LIBRARY.EXCEPTION" "$licences/GCC-exception.txt"
}

# The kernel's headers are part of the compiler's command, since the agent is compiled with no other option.
describe() {
    cat <<END
[binaries]
c = ['$binutils-gcc', '-isystem', '$tools/kernel/$target/sysroot/usr/include']
ar = '$binutils-gcc-ar'
strip = '$binutils-strip'
pkgconfig = 'pkg-config'
[built-in options]
c_args = ['-idirafter', '$debian/usr/include']
c_link_args = ['-L$libraries']
[properties]
needs_exe_wrapper = true
sys_root = '$debian'
pkg_config_libdir = '$libraries/pkgconfig'
[host_machine]
system = 'linux'
cpu_family = '$arch'
cpu = '$arch'
endian = 'little'
END
}

[ ! -f "$here/cross.ini" ] || exit 0
conda_create compilers gcc_impl_linux-64=14.3 libstdcxx-devel_linux-64=14.3 sysroot_linux-64=2.28 \
    gcc_impl_linux-aarch64=14.3 libstdcxx-devel_linux-aarch64=14.3 sysroot_linux-aarch64=2.28
# conda's GCC would write its own folder into the search path of everything that it links.
sed -i 's/%{!static:-rpath [^}]*}//' "$tools/compilers/lib/gcc/$target"/*/specs
# The sysroots come with Linux 4.18's headers, which lack Landlock and newer perf events.
conda_create kernel --no-deps kernel-headers_linux-64=6.12 kernel-headers_linux-aarch64=6.12
rm -rf "$here"
fetch_libraries
build_elfutils
gather_bundle
describe >"$here/cross.ini"
