import logging
import signal
import threading

import pytest
from conftest import command, printed

import dpm3d
from dpm3d import _native, _types


def test_a_trained_model_scores_as_in_the_command(model, model_file, photos):
    assert model.classes == ["target"] and model.held_out["target"]["ap"] > 90
    shares = []
    assert [dpm3d.evaluate(photos, model, progress=shares.append)["target"]] == printed(
        "eval", photos, "--model", model_file, "--json"
    )
    assert shares == sorted(shares) and shares[-1] == 1


def test_ctrl_c_from_another_thread_stops_training_and_leaves_no_model(photos, tmp_path, caplog):
    started = threading.Event()
    # A background job starts with the signal ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    # That thread runs only if training has let go of the GIL.
    threading.Thread(target=lambda: started.wait(60) and signal.raise_signal(signal.SIGINT)).start()
    with caplog.at_level(logging.INFO, "dpm3d"), pytest.raises(KeyboardInterrupt):
        dpm3d.train(photos, output=tmp_path / "m.dpm", progress=lambda _: started.set())
    assert "method" in caplog.text and not (tmp_path / "m.dpm").exists()


def test_the_types_name_every_option_of_the_command():
    names = _native.option_names()
    for job, keywords in [
        ("detect", _types.DetectOptions),
        ("train", _types.TrainOptions),
        ("evaluate", _types.EvaluateOptions),
        ("match", _types.MatchOptions),
    ]:
        assert set(keywords.__annotations__) - {"distortion"} == set(names[job]) - {"data"}


def test_the_command_has_its_name_and_its_exit_statuses():
    assert command("--version").stdout == f"dpm3d {dpm3d.__version__}\n"
    assert [command(*arguments).returncode for arguments in (["detect"], ["show", "gone.dpm"])] == [2, 1]
