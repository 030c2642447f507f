#!/bin/sh
# Makes the README's two pictures. Needs ccutool, g++ and chromium on the path.
set -eu
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

draw() {
    picture=$1 size=$2
    shift 2
    ccutool "$@" --report "$scratch/page.html" >/dev/null || [ $? = 1 ]
    chromium --headless --no-sandbox --hide-scrollbars --window-size="$size" \
        --screenshot="docs/$picture" "file://$scratch/page.html"
}

draw report.png 860,850 diagnose samples/job
draw run-report.png 1200,800 run samples/fused/allreduce-broken.cpp samples/fused/driver.cc --ranks 2,4
