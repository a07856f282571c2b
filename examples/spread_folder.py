"""Spreads a large folder over Dask's workers, and prints a line of JSON for each image.

python examples/spread_folder.py FOLDER MODEL [SCHEDULER_ADDRESS]

Without an address it starts two workers on this machine. Each worker needs dpm3d, and must see the folder.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

from distributed import Client, Future

import dpm3d

IMAGES_A_TASK = 32


def search(detector: dpm3d.Detector, paths: list[Path]) -> list[dpm3d.Detections | dpm3d.Error]:
    """An image that cannot be read gives its error, and costs no other its result."""
    try:
        return list(detector.detect_all(paths))
    except (dpm3d.FileError, dpm3d.ContentError) as error:
        return [error] if len(paths) == 1 else [search(detector, [path])[0] for path in paths]


def spread(
    client: Client, detector: dpm3d.Detector, paths: list[Path], size: int = IMAGES_A_TASK
) -> Iterator[dpm3d.Detections | dpm3d.Error]:
    # Each worker gets the detector once, and opens its own GPU for it.
    shared = client.scatter(detector, broadcast=True, hash=False)
    starts = range(0, len(paths), size)
    tasks: list[Future[list[dpm3d.Detections | dpm3d.Error]]]
    tasks = [client.submit(search, shared, paths[start : start + size], pure=False) for start in starts]
    while tasks:
        yield from tasks.pop(0).result()


def main(folder: str, model: str, address: str | None = None) -> None:
    paths = dpm3d.images_in(Path(folder).absolute())
    with Client(address) if address else Client(n_workers=2, threads_per_worker=1, dashboard_address=None) as client:
        for path, found in zip(paths, spread(client, dpm3d.Detector(model), paths), strict=True):
            if isinstance(found, dpm3d.Error):
                print(found, file=sys.stderr)
            else:
                print(json.dumps({"image": str(path), "detections": [one.to_dict() for one in found]}))


if __name__ == "__main__":
    main(*sys.argv[1:])
