import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from conftest import ASSETS, printed
from pycocotools.coco import COCO
from supervision import DetectionDataset

import dpm3d

READERS = {
    "yolo": (DetectionDataset.from_yolo, ["images", "labels", "data.yaml"]),
    "coco": (DetectionDataset.from_coco, ["images", "annotations/instances_default.json"]),
    "voc": (DetectionDataset.from_pascal_voc, ["JPEGImages", "Annotations"]),
}


@pytest.mark.parametrize("layout", READERS)
def test_supervision_reads_each_export(layout, model_file, photos, tmp_path):
    paths, (read, names) = [photos / f"{number}.png" for number in range(4)], READERS[layout]
    lines = printed("detect", *paths, "-m", model_file, "--format", "jsonl", "--export", layout, tmp_path / "set")
    dataset = read(*(str(tmp_path / "set" / name) for name in names))
    assert dataset.classes == ["target"] and len(dataset) == 4
    for (_, _, labels), line in zip(sorted(dataset, key=lambda item: item[0]), lines, strict=True):
        expected = np.reshape([found["box"] for found in line["detections"]], (-1, 4))
        np.testing.assert_allclose(labels.xyxy, expected, atol=0.5 if layout == "voc" else 1e-3)
    if layout == "coco":
        coco = COCO(tmp_path / "set" / names[1])
        assert coco.imgToAnns[1][0]["bbox"][:2] == pytest.approx(lines[0]["detections"][0]["box"][:2])


def test_two_dask_workers_give_the_results_of_one_process(model, model_file, photos, tmp_path):
    for copy in "abc":
        shutil.copytree(photos, tmp_path / copy)
    expected = dpm3d.Detector(model).detect_all(dpm3d.images_in(tmp_path))
    (tmp_path / "b/bad.png").write_text("nonsense")
    example = [sys.executable, ASSETS.parent / "examples/spread_folder.py", tmp_path, model_file]
    done = subprocess.run(example, capture_output=True, text=True, check=False)
    assert done.returncode == 0 and "bad.png" in done.stderr, done.stderr
    lines = [json.loads(line)["detections"] for line in done.stdout.splitlines()]
    assert lines == [[found.to_dict() for found in own] for own in expected] and len(lines) == 72
