"""Times detection from Python beside the Rust library's own, which `dpm3d bench` gives, in turns.

python benches/overhead.py MODEL PHOTO
"""

import json
import statistics
import subprocess
import sys
import timeit

import dpm3d

TURNS, RUNS = 24, 5


def main(model, photo):
    detector, rgb = dpm3d.Detector(model), dpm3d.read_image(photo)
    images, times = {"Python": rgb, "Python, BGR": rgb[..., ::-1].copy()[..., ::-1]}, {"Rust": []}
    bench = [sys.executable, "-m", "dpm3d", "bench", photo, "--model", model, "--runs", str(RUNS), "--json"]
    for _ in range(TURNS):
        report = json.loads(subprocess.run(bench, capture_output=True, check=True).stdout)
        times["Rust"].append(report["images"][0]["latency_ms"])
        for name, image in images.items():
            seconds = timeit.repeat(lambda image=image: detector.detect(image), number=1, repeat=RUNS)
            times.setdefault(name, []).append(1e3 * statistics.median(seconds))
    for name, own in times.items():
        ratio = statistics.median(time / rust for time, rust in zip(own, times["Rust"], strict=True))
        print(f"{name}: {statistics.median(own):.1f} ms, {ratio:.3f} of Rust's in the same turn")
    seconds = timeit.repeat(lambda: detector.detect(rgb[:0]), number=1, repeat=1000)
    print(f"a call on an empty image: {1e3 * statistics.median(seconds):.3f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
