#!/bin/sh
# Makes the generated samples, in the folder given or else beside this script.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
cd "${1:-$here}"

call="allreduce send=0x12c100001000 recv=0x12c200002000 count=1024 dtype=fp16 op=sum repeat=3"
ccutool encode "$call" -o msg.bin
ccutool encode "$call" --hex -o msg.hex
ccutool encode --as sqe dieId=1 instStartId=100 instCnt=20 args=0x1000,0x2000 -o sqe.bin

# The scenario deadlocks, so its exit status is 1.
ccutool simulate "$here/matmul-allreduce-broken.toml" --out hang --logs --json >/dev/null || [ $? = 1 ]
gzip -n <hang/rank2.bin >area.bin.gz
rm hang/*.bin

python3 "$here/../tests/diagnosis/dumps.py" moe
