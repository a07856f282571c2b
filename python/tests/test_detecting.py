import multiprocessing
import pickle
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
import supervision
from conftest import ASSETS, clutter, printed, with_target

import dpm3d


def test_files_and_arrays_give_the_commands_detections(detector, model_file, photos):
    paths = dpm3d.images_in(photos)[:6]
    lines = printed("detect", *paths, "--model", model_file, "--threshold", "-1.5", "--format", "jsonl")
    mixed = (dpm3d.read_image(path) if number % 2 else path for number, path in enumerate(paths))
    found = detector.detect_all(mixed)
    assert [[one.to_dict() for one in own] for own in found] == [line["detections"] for line in lines]
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(detector.detect, paths)) == found and found[0]


@pytest.mark.parametrize("seed", range(12))
def test_any_strides_give_the_result_of_a_packed_copy(detector, seed):
    rng = np.random.default_rng(seed)
    image = np.dstack([with_target(clutter(seed, 220, 220), 30, 30, 160), np.zeros((220, 220), np.uint8)])
    rows, columns = rng.choice([-2, -1, 1, 2], 2)
    view = image[::rows, ::columns, [slice(None), slice(3), slice(2, None, -1), 1][seed % 4]]
    view = [view, view.swapaxes(0, 1), np.asfortranarray(view)][seed % 3]
    view.flags.writeable = False
    packed = np.ascontiguousarray(np.dstack([view] * 3)[..., :3])
    assert detector.detect(view) == detector.detect(packed) != []


def test_an_array_is_not_copied(model):
    detector, huge = dpm3d.Detector(model, roi=(0, 0, 100, 100)), np.broadcast_to(np.uint8(7), (60_000, 60_000, 3))
    tracemalloc.start()
    assert detector.detect(huge) == detector.detect(huge[:100, :100]) and tracemalloc.get_traced_memory()[1] < 1e6
    tracemalloc.stop()


def test_arrays_suit_supervision_and_opencv(detector, photos):
    image = dpm3d.read_image(photos / "0.png")
    found, nothing = detector.detect(image), detector.detect(image[:0])
    converted = supervision.Detections(**found.arrays())
    assert converted.xyxy[0].tolist() == list(found[0].box) and converted["class_name"][0] == "target"
    assert (supervision.BoxAnnotator().annotate(image.copy(), converted) != image).any()
    assert len(supervision.Detections(**nothing.arrays())) == 0 and nothing.xywh.shape == (0, 4)
    assert cv2.dnn.NMSBoxes(found.xywh, found.confidence + 9, 0, 0.5)[0] == 0
    assert (dpm3d.draw(image, found) != image).any() and (image == dpm3d.read_image(photos / "0.png")).all()


@pytest.mark.parametrize("rvec", [(0, 0, 0), (0.3, -1.2, 2.0), (np.pi, 0, 0)])
def test_a_pose_has_opencvs_vectors(rvec):
    rotation = cv2.Rodrigues(np.array(rvec, float))[0]
    pose = dpm3d.Pose.from_json(f'{{"rotation": {rotation.tolist()}, "translation": [1, 2, 30]}}')
    pose = pickle.loads(pickle.dumps(pose))
    assert np.allclose(cv2.Rodrigues(pose.rvec)[0], rotation) and pose.tvec.tolist() == [[1], [2], [30]]
    assert np.allclose(pose.matrix @ [1, 0, 0, 1], [*(rotation[:, 0] + pose.translation), 1])


def test_models_detectors_and_results_pickle(detector, model, photos):
    found = detector.detect(photos / "0.png")
    other_model, other, again, part = pickle.loads(pickle.dumps((model, detector, found, found[0].parts[1])))
    assert other_model.to_bytes() == model.to_bytes() and other.detect(photos / "0.png") == found == again
    assert again.classes == ["target"] and part.box == found[0].parts[1].box


def test_a_tracker_follows_a_video(model, tmp_path):
    for number in range(8):
        cv2.imwrite(str(tmp_path / f"{number}.png"), with_target(clutter(50, 200), 10 + 12 * number, 20, 70))
    subprocess.run(
        ["ffmpeg", "-v", "error", "-r", "10", "-i", "%d.png", "-c:v", "ffv1", "clip.mkv"], cwd=tmp_path, check=True
    )
    tracker, frames = dpm3d.Tracker(model, top=1), list(dpm3d.frames(tmp_path / "clip.mkv", stride=2))
    assert [(frame.number, frame.time) for frame in frames] == [(0, 0), (2, 0.2), (4, 0.4), (6, 0.6)]
    assert [tracker.track(frame.pixels, frame.time).tracker_id.tolist() for frame in frames] == [[1]] * 4
    tracker.reset()
    assert tracker.track(frames[3].pixels)[0].track == 2


def test_a_car_and_its_mirror_image_are_matched(tmp_path):
    image = dpm3d.read_image(ASSETS / "sample.jpg")[::2, ::2]
    matcher = dpm3d.Matcher()
    pair = matcher.match(image, image[:, ::-1])
    assert pair.fundamental.shape == (3, 3) and np.allclose(np.linalg.det(pair.rotation), 1, atol=1e-4)
    assert np.linalg.norm(pair.translation) > 0.1 and pair.points_a.shape == pair.points_b.shape
    assert matcher.match(image[:9], image[:9]).reason == "no car was found in photo a"


def test_errors_are_typed(detector, model, photos):
    for kind, cause, call in [
        (FileNotFoundError, "gone.dpm", lambda: dpm3d.Detector("gone.dpm")),
        (dpm3d.ContentError, "not a JPEG", lambda: detector.detect(photos / "labels.csv")),
        (dpm3d.SettingError, "would overwrite", lambda: model.save(photos / "labels.csv")),
        (dpm3d.SettingError, r"not \[3, 90, 90\]", lambda: detector.detect(np.zeros((3, 90, 90), np.uint8))),
        (dpm3d.SettingError, "roi", lambda: dpm3d.Detector(model, roi=(1, 2))),
        (dpm3d.SettingError, "in pixels", lambda: dpm3d.Detector(model, camera=np.eye(3), distortion=np.zeros((1, 5)))),
        (dpm3d.DataError, "it has: target", lambda: dpm3d.train(photos, classes="mug")),
        (dpm3d.LimitError, "too many", lambda: detector.detect(np.zeros((1, 70_000), np.uint8))),
        (dpm3d.MissingFileError, "street-car", lambda: dpm3d.Detector("person")),
        (dpm3d.SettingError, "matrix is", lambda: dpm3d.Detector(model, camera=[[99, 0, 0], [0, 99, 0], [5, 5, 1]])),
        (TypeError, "not one image", lambda: detector.detect_all(clutter(1))),
        (TypeError, "float64", lambda: detector.detect(np.zeros((90, 90, 3)))),
        (TypeError, "'treshold'", lambda: dpm3d.Detector(model, treshold=1)),
    ]:
        with pytest.raises(kind, match=cause):
            call()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_a_fork_is_refused_and_does_not_hang(detector, photos):
    with multiprocessing.get_context("fork").Pool(1) as pool, pytest.raises(dpm3d.DeviceError, match="spawn"):
        pool.apply_async(detector.detect, [photos / "0.png"]).get(60)
