#!/bin/sh
# release.sh PROGRAM FOLDER: has the program optimise hotlap by PGO, into FOLDER/results.
# It trains on the examples, and proves on captures from the tests. $CC chooses the compiler.
set -eu

program=$(realpath "$1")
mkdir -p "$2"
folder=$(realpath "$2")
cd "$(dirname "$0")/.."

# Only what the build needs, since each build gets a copy.
rm -rf "$folder/hotlap"
mkdir -p "$folder/hotlap/tests" "$folder/hotlap/in"
cp -R meson.build meson_options.txt src tools web "$folder/hotlap"
cp -R tests/unit "$folder/hotlap/tests"
in=$folder/hotlap/in
cp examples/*.zst examples/*.sqlite tests/data/mmtk-*.log.gz tests/data/ranks/slow/* "$in"
for _ in $(seq 300); do
    gzip -dc tests/data/threads-with-spaces.txt.gz tests/data/dwarf-inlined.txt.gz
done >"$in/stacks.txt"
cd "$folder/hotlap"

"$program" pgo auto -o ../results --binary out/hotlap \
    --build 'meson setup out && ninja -C out hotlap' \
    --train '{} flame in/go-build.perf.zst -o out.svg && {} top in/go-build.perf.zst' \
    '{} fold in/go-build.perf.zst -o out.folded && {} diff out.folded out.folded' \
    '{} convert in/go-build.perf.zst -o out.pprof && {} show out.pprof' \
    '{} show in/nsight-samples.sqlite' \
    '{} show in/training-steps.json.zst && {} top in/training-steps.json.zst' \
    '{} convert in/training-steps.json.zst -o out.pftrace && {} convert out.pftrace -o out.json' \
    '{} frames in/game.log.zst && {} frames in/game.log.zst --ab' \
    'for _ in 1 2 3 4 5 6 7 8; do {} show in/mmtk-binding.log.gz in/mmtk-concurrent.log.gz; done' \
    --prove '{} fold in/stacks.txt' '{} top in/rank*'
