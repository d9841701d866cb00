import json
import resource
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import edgegaze
from edgegaze import model_file
from edgegaze.errors import InputError, ModelError
from edgegaze.sources.images import read_image
from edgegaze.vision.crops import Crop
from edgegaze.vision.network import Network

RELEASED = Path(__file__).parent / "released"


def test_numpy_reads_it_without_pickle(model_path):
    assert model_path.stat().st_size <= 300_000
    with np.load(model_path, allow_pickle=False) as archive:
        header = json.loads(archive["header"].tobytes())
        assert (header["version"], header["kind"], header["settings"]["method"]) == (1, "personal", "kernel")
        assert archive["both_linear_weights"].shape == (2, 2 * 20 * 12 + 2)


def test_saving_again_gives_the_same_bytes(model_path, tmp_path):
    edgegaze.load(model_path).save(tmp_path / "again.gaze")
    assert (tmp_path / "again.gaze").read_bytes() == model_path.read_bytes()


def test_a_network_model_keeps_the_network_that_it_was_fitted_with(
    network_model, fresh, tmp_path, monkeypatch
):
    network_model.save(path := tmp_path / "me.gaze")
    monkeypatch.setattr(Network, "shipped", None)
    assert fresh.track(edgegaze.load(path), "built-in") == fresh.track(network_model, "built-in")
    assert model_file.read(path).version == 4


def test_damage_is_refused_or_harmless(model_path, tmp_path):
    whole, path, random = model_path.read_bytes(), tmp_path / "hurt.gaze", np.random.default_rng(0)
    for length in (0, 10, len(whole) // 2, len(whole) - 30):
        path.write_bytes(whole[:length])
        with pytest.raises(ModelError, match=r"hurt\.gaze: damaged"):
            edgegaze.load(path)
    for place in [*random.integers(0, len(whole), 40), *(len(whole) - random.integers(1, 3000, 80))]:
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :])
        try:
            edgegaze.load(path).save(path)
        except ModelError:
            continue
        assert path.read_bytes() == whole


def test_every_array_is_checked(network_model, tmp_path):
    contents, path = network_model.contents(), tmp_path / "odd.gaze"
    for name, array in contents.arrays.items():
        others = {key: value for key, value in contents.arrays.items() if key != name}
        shorter = array[..., :-1] if array.ndim else array[None]
        for arrays in (others, others | {name: shorter}):
            model_file.write(path, contents._replace(arrays=arrays))
            with pytest.raises(ModelError, match="damaged"):
                edgegaze.load(path)


def test_parts_that_do_not_fit_make_no_model(model):
    swapped = dict(model.estimators, both=model.estimators["left"])
    for owner, change in (
        (model, {"crop": Crop(24, 8)}),
        (model, {"estimators": swapped}),
        (model, {"method": "min-norm"}),
        (model, {"templates": None}),
        (model, {"templates": model.templates._replace(fine=model.templates.coarse)}),
        (model, {"trust": model.trust._replace(errors=(1.0, 1.0))}),
        (model.head, {"bounds": model.head.bounds[:, :5]}),
        (model.familiarity, {"axes": model.familiarity.axes[:, 1:]}),
        (model.templates.fine, {"mean": model.templates.coarse.mean}),
    ):
        with pytest.raises(InputError):
            replace(owner, **change)


def test_a_newer_format_asks_for_an_upgrade(model, tmp_path):
    model_file.write(tmp_path / "new.gaze", model.contents()._replace(version=model_file.FORMAT_VERSION + 1))
    with pytest.raises(ModelError, match=r"newer edgegaze.*upgrade"):
        edgegaze.load(tmp_path / "new.gaze")


def test_a_full_disk_leaves_the_earlier_model(refusal, samples, tmp_path):
    path = tmp_path / "me.gaze"
    earlier = (RELEASED / "format-1-kernel.gaze").read_bytes()
    path.write_bytes(earlier)
    line = refusal(
        "train",
        samples,
        "-o",
        path,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)),
    )
    assert "me.gaze: cannot write" in line
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [earlier]


@pytest.mark.parametrize(("name", "answer"), json.loads((RELEASED / "answers.json").read_text()).items())
def test_released_files_keep_their_answers(name, answer):
    """Models of a rendered person. Never write them again: a change that breaks this needs a migration."""
    gaze = edgegaze.Tracker(edgegaze.load(RELEASED / name), "built-in").update(
        read_image(RELEASED / "frame.png")
    )
    assert [gaze.x, gaze.y, gaze.expected_error] == pytest.approx(answer, abs=0.01)
