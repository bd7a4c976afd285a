#!/bin/sh
# install.sh PROGRAM FOLDER: puts the program, its docs, examples and completions under FOLDER.
# install.sh --remove FOLDER: takes them away again.
# $EMULATOR runs a program that was built for another architecture.
set -eu
umask 022

program=$1 root=$2
bash=$root/share/bash-completion/completions/hotlap
zsh=$root/share/zsh/site-functions/_hotlap
fish=$root/share/fish/vendor_completions.d/hotlap.fish
pages=$root/share/man/man1
docs=$root/share/doc/hotlap

if [ "$program" = --remove ]; then
    rm -f "$root/bin/hotlap" "$bash" "$zsh" "$fish" "$pages/hotlap.1" "$pages"/hotlap-*.1
    rm -rf "$docs"
    exit
fi

run() {
    ${EMULATOR:+"$EMULATOR"} "$program" "$@"
}

project=$(dirname "$0")/..
mkdir -p "$root/bin" "${bash%/*}" "${zsh%/*}" "${fish%/*}" "$docs"
install -m 755 "$program" "$root/bin/hotlap"
run manual "$pages"
run completions bash >"$bash"
run completions zsh >"$zsh"
run completions fish >"$fish"
install -m 644 "$project/README.md" "$project/CHANGELOG.md" "$project/CONTRIBUTING.md" "$project/LICENSE" "$docs"
cp -R "$project/docs" "$project/examples" "$docs"
