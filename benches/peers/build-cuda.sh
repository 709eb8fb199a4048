#!/bin/sh
# Builds the CUDA peer ahead, into FOLDER, for `WINDROW_BENCH_PEERS=FOLDER cargo bench --features cuda --bench cuda`.
# Usage: build-cuda.sh FOLDER [nvcc options], such as -arch=sm_90 on a machine without the GPU.
# CUB's gpu_to_gpu mode needs CCCL 3.1. If the toolkit's is older, add -I with the folder that holds cub/ in
# the PyPI wheel nvidia-cuda-cccl.
set -eu
folder=${1:?usage: build-cuda.sh FOLDER [nvcc options]}
shift
[ $# -gt 0 ] || set -- -arch=native
mkdir -p "$folder"
"${NVCC:-nvcc}" -std=c++17 -O3 "$@" "$(dirname "$0")/cuda.cu" -o "$folder/cuda" -lcuda
strip "$folder/cuda"
