#!/usr/bin/env python3
"""Measures the build time of a program that uses Windrow: clean, and after an edit to one of its kernels."""

import argparse
import json
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

MANIFEST = f"""[package]
name = "user"
version = "0.0.0"
edition = "2024"

[dependencies]
windrow = {{ path = {json.dumps(str(ROOT))} }}

[workspace]
"""

KERNEL = """
fn step_{number}(queue: &Queue, x: &Buffer<f32>, y: &Buffer<f32>) -> Result<f32, windrow::Error> {{
    let total = queue.submit_blocking(|mut h| {{
        let (x, y) = (h.read(x), h.write(y));
        h.parallel_for(x.len(), sum::<f32>().deterministic(), kernel!(|i, total| {{
            y[i] = {scale}.5 * x[i] + y[i];
            total.combine(y[i] * y[i]);
        }}))
    }})?;
    total.wait()
}}
"""


def program(kernels, edit):
    """A program of distinct kernels. `edit` changes a constant in the first."""
    steps = "".join(KERNEL.format(number=k, scale=k if k else kernels + edit) for k in range(kernels))
    calls = "".join(f'    println!("{{}}", step_{k}(&queue, &x, &y)?);\n' for k in range(kernels))
    return f"""use windrow::prelude::*;
{steps}
fn main() -> Result<(), windrow::Error> {{
    let (queue, x, y) = (Queue::new(Device::best()?), Buffer::from_vec(vec![1.0; 1000]), Buffer::zeros(1000));
{calls}    Ok(())
}}
"""


def measure(kernels, profile, features):
    """The seconds of a clean build, and of a build after an edit."""
    with tempfile.TemporaryDirectory() as folder:
        crate = Path(folder)
        (crate / "src").mkdir()
        (crate / "Cargo.toml").write_text(MANIFEST)
        shutil.copy(ROOT / "Cargo.lock", crate)
        build = ["cargo", "build", "--quiet", "--profile", profile, "--target-dir", "target", "--features", features]
        for edit in range(2):
            (crate / "src/main.rs").write_text(program(kernels, edit))
            subprocess.run(["cargo", "fetch", "--quiet"], cwd=crate, check=True)
            start = time.perf_counter()
            subprocess.run(build, cwd=crate, check=True)
            yield time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kernels", type=int, nargs="+", default=[1, 50])
    parser.add_argument("--profiles", nargs="+", choices=["dev", "release"], default=["dev", "release"])
    parser.add_argument("--cuda", action="store_true", help="build with the cuda feature")
    arguments = parser.parse_args()
    if min(arguments.kernels) < 1:
        parser.error("--kernels must be at least 1")
    print("| Profile | Kernels | Clean | After an edit |\n|---|--:|--:|--:|")
    for profile in arguments.profiles:
        for kernels in arguments.kernels:
            clean, incremental = measure(kernels, profile, "windrow/cuda" if arguments.cuda else "")
            print(f"| {profile} | {kernels} | {clean:.1f} s | {incremental:.1f} s |", flush=True)


if __name__ == "__main__":
    main()
