"""Measures the tracker, for docs/video.md.

python benches/tracking.py walks LABELS.csv
python benches/tracking.py traffic VIDEO
python benches/tracking.py tumbling MODEL MESH BACKGROUND     (needs trimesh and opencv-python)
"""

import csv
import itertools
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

import cv2
import numpy as np
import trimesh

import dpm3d

CAMERA = np.array([[620, 0, 319.5], [0, 620, 239.5], [0, 0, 1]])
FRAMES, RATE = 200, 25


def apart(a, b):
    return abs((a - b + 180) % 360 - 180)


def flips(azimuths):
    return sum(apart(a, b) > 90 for a, b in itertools.pairwise(azimuths))


def iou(a, b):
    a, b = np.array(a), np.array(b)
    common = np.prod(np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]), 0))
    return common / (np.prod(a[2:] - a[:2]) + np.prod(b[2:] - b[:2]) - common)


def walks(labels):
    tracker = dpm3d.Tracker("car")
    rows = csv.DictReader(Path(labels).read_text().splitlines())
    for name, group in itertools.groupby(rows, lambda row: row["object"]):
        tracker.reset()
        own, seen = list(group), []
        for row in own:
            box = [float(row[edge]) for edge in ("x1", "y1", "x2", "y2")]
            hits = [found for found in tracker.track(Path(labels).parent / row["image"]) if iou(found.box, box) >= 0.5]
            seen += [(found.track, found.azimuth, float(row["azimuth"])) for found in hits[:1]]
        ids, azimuths, truths = zip(*seen, strict=True)
        right = sum(apart(a, b) < 30 for a, b in zip(azimuths, truths, strict=True))
        longest = Counter(ids).most_common(1)[0][1]
        print(f"{name}: one id in {longest} of {len(own)} frames, {flips(azimuths)} flips, {right} within 30 degrees")


def traffic(video):
    tracker, tracks = dpm3d.Tracker("car"), defaultdict(list)
    for frame in dpm3d.frames(video):
        for found in tracker.track(frame.pixels, frame.time):
            tracks[found.track].append(found.azimuth)
    azimuths = [azimuth for own in tracks.values() for azimuth in own]
    print(f"{len(tracks)} tracks, {sum(map(flips, tracks.values()))} flips in {len(azimuths) - len(tracks)} steps")
    print(f"{sum(apart(azimuth, 180) < 90 for azimuth in azimuths)} of {len(azimuths)} detections head away")


def tumble(mesh, number):
    """Up to 7 degrees and 12 pixels a frame, about an axis that wanders."""
    seconds = number / RATE
    turns = [cv2.Rodrigues(speed * seconds * axis)[0] for speed, axis in zip((1.1, 1.9, 0.7), np.eye(3), strict=True)]
    rotation = turns[2] @ turns[0] @ turns[1]
    place = np.array([0.9 * np.sin(1.7 * seconds), 0.5 * np.sin(2.3 * seconds), 4 + 0.8 * np.sin(seconds)])
    return rotation, place * mesh.scale - rotation @ mesh.bounds.mean(0)


def render(mesh, rotation, translation, background, rng):
    """With the painter's algorithm at twice the size, and then noise. It shares nothing with dpm3d's renderer."""
    picture, corners = cv2.resize(background, (1280, 960)), mesh.triangles @ rotation.T + translation
    pixels = np.rint(16 * (2 * (corners @ CAMERA.T)[..., :2] / corners[..., 2:] + 0.5)).astype(np.int32)
    light = 0.55 + 0.45 * np.abs(mesh.face_normals @ rotation.T @ [0.4, -0.7, -0.6])
    colours = (mesh.visual.face_colors[:, :3] if mesh.visual.defined else [200, 190, 170]) * light[:, None]
    for face in np.argsort(-corners[..., 2].mean(1)):
        cv2.fillConvexPoly(picture, pixels[face], colours[face].tolist(), shift=4)
    picture = cv2.resize(picture, (640, 480), interpolation=cv2.INTER_AREA)
    return np.clip(picture + rng.normal(0, 3, picture.shape), 0, 255).astype(np.uint8)


def tumbling(model, mesh, background):
    mesh, background, rng = trimesh.load_mesh(mesh), dpm3d.read_image(background), np.random.default_rng(0)
    mesh = mesh if mesh.visual.defined else mesh.subdivide_to_size(mesh.scale / 25)
    poses = [tumble(mesh, number) for number in range(FRAMES)]
    images = [render(mesh, *pose, background, rng) for pose in poses]

    def is_right(found, rotation, translation):
        errors = mesh.vertices @ (found.pose.rotation - rotation).T + found.pose.translation - translation
        return np.linalg.norm(errors, axis=1).mean() < 0.1 * mesh.scale

    detector, tracker = dpm3d.Detector(model, camera=CAMERA), dpm3d.Tracker(model, camera=CAMERA)
    for name, find, stride in ("searching", detector.detect, 5), ("tracking", tracker.track, 1):
        find(images[0])
        tracker.reset()
        start = time.perf_counter()
        results = [find(image) for image in images[::stride]]
        rate = len(results) / (time.perf_counter() - start)
        pairs = zip(results, poses[::stride], strict=True)
        ids = Counter(found.track for own, pose in pairs for found in own if is_right(found, *pose))
        others = sum(map(len, results)) - ids.total()
        print(f"{name}: {rate:.1f} frames a second; of {len(results)}, right by id: {dict(ids)}; {others} others")


if __name__ == "__main__":
    {"walks": walks, "traffic": traffic, "tumbling": tumbling}[sys.argv[1]](*sys.argv[2:])
