import json
import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest

import dpm3d

ASSETS = Path(__file__).parents[2] / "assets"


def command(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "dpm3d", *map(str, arguments)], capture_output=True, text=True, check=False
    )


def printed(*arguments):
    done = command(*arguments)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def clutter(seed, width=150, height=130):
    blocks = np.random.default_rng(seed).integers(0, 256, (12, 14, 3), np.uint8)
    return cv2.resize(blocks, (width, height), interpolation=cv2.INTER_NEAREST)


def with_target(image, left, top, side):
    for share, grey in (0.5, 240), (0.35, 10), (0.2, 240):
        cv2.circle(image, (left + side // 2, top + side // 2), int(share * side), [grey] * 3, -1)
    return image


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    """Every fourth has no target."""
    folder, rng, rows = tmp_path_factory.mktemp("photos"), np.random.default_rng(1), ["image,class,x1,y1,x2,y2"]
    for number in range(24):
        image, (left, top, side) = clutter(number), rng.integers([4, 4, 64], [55, 35, 90]).tolist()
        rows.append(f"{number}.png")
        if number % 4 != 3:
            with_target(image, left, top, side)
            rows[-1] += f",target,{left},{top},{left + side},{top + side}"
        cv2.imwrite(str(folder / f"{number}.png"), image)
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder


@pytest.fixture(scope="session")
def model(photos):
    return dpm3d.train(photos, classes=["target"], method="hinge", views=1, parts=2, holdout=0.25)


@pytest.fixture(scope="session")
def model_file(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "target.dpm"
    model.save(path)
    return path


@pytest.fixture(scope="session")
def detector(model):
    return dpm3d.Detector(model, threshold=-1.5)
