"""Serves an hour of frames on loopback, 20 times as fast as real, and measures the command's lag and memory (Linux).

python benches/live.py
"""

import json
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np

import dpm3d

FRAMES, RATE, SPEED, PARTS = 90_000, 25, 20, 6
WIDTH, HEIGHT = 192, 128


def serve(server, sent):
    """The camera pans over three cars, so that tracks come and go."""
    scene = dpm3d.read_image(Path(__file__).parents[1] / "assets/sample.jpg")[::3, ::3, 1][-HEIGHT:]
    with server.accept()[0] as client:
        client.sendall(f"YUV4MPEG2 W{WIDTH} H{HEIGHT} F{RATE}:1 Ip A1:1 Cmono\n".encode())
        start = time.perf_counter()
        for number in range(FRAMES):
            # A frame is late from when it is due, also where the receiver makes the sender wait.
            sent.append(start + number / RATE / SPEED)
            time.sleep(max(0, sent[-1] - time.perf_counter()))
            client.sendall(b"FRAME\n" + np.roll(scene, number // 8, axis=1)[:, :WIDTH].tobytes())


def megabytes(process):
    """Resident, with its children's."""
    folder = Path(f"/proc/{process}")
    children = (folder / f"task/{process}/children").read_text().split()
    return int((folder / "statm").read_text().split()[1]) * 4096 / 1e6 + sum(map(megabytes, children))


def main():
    server, sent, rows = socket.create_server(("127.0.0.1", 0)), [], []
    threading.Thread(target=serve, args=(server, sent), daemon=True).start()
    arguments = f"detect tcp://127.0.0.1:{server.getsockname()[1]} --model street-car --track --format jsonl"
    with subprocess.Popen([sys.executable, "-m", "dpm3d", *arguments.split()], stdout=subprocess.PIPE) as command:
        for line in map(json.loads, command.stdout):
            if line["frame"] < FRAMES - RATE * SPEED:
                lag = 1e3 * (time.perf_counter() - sent[line["frame"]])
                rows.append((line["frame"] * PARTS // FRAMES, lag, megabytes(command.pid), len(line["detections"])))
    for part in range(PARTS):
        _, lags, memory, counts = np.array([row for row in rows if row[0] == part]).T
        print(f"part {part + 1}: {len(lags)} frames, {counts.sum():.0f} detections,", end=" ")
        print(f"median lag {np.median(lags):.0f} ms, at most {memory.max():.1f} MB")


if __name__ == "__main__":
    main()
