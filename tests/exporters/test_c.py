import shutil
import subprocess

import numpy as np
import pytest

from benchmarks.exports import c_gaze, compile_program
from edgegaze.errors import InputError
from edgegaze.exporters import export_c
from edgegaze.exporters.onnx_file import difference, numba_gaze, probes

pytestmark = pytest.mark.skipif(not shutil.which("cc"), reason="no C compiler")
STRICT = ["-pedantic", "-Wall", "-Wextra", "-Wconversion", "-Wdouble-promotion", "-Wshadow", "-Werror"]
CALLER = '#include "me.h"\nint look(const float *crops, float *gaze) { return me_gaze(crops, 0, gaze); }\n'


def build(folder, source, *command):
    if not shutil.which(command[0]):
        pytest.skip(f"no {command[0]}")
    (folder / "main.c").write_text(source)
    return subprocess.run([*command, *STRICT, "main.c"], cwd=folder, capture_output=True, text=True)


@pytest.mark.parametrize("kind", ["min-norm", "pupil", "eye-min-norm"])
def test_the_header_answers_as_the_tracker(trained, kind, tmp_path):
    model, _, tracked = trained(kind)
    program = compile_program(model, tmp_path, *STRICT)
    assert difference(model, c_gaze(program, tracked.crops, tracked.heads), tracked.points) < 1e-4
    assert difference(model, c_gaze(program, tracked.crops), numba_gaze(model, tracked.crops)) < 1e-4


@pytest.mark.parametrize("flag", ["-O0", "-Ofast"])
def test_extreme_light_and_heads(trained, tmp_path, flag):
    model = trained("min-norm")[0]
    crops, heads = (values[:8] for values in probes(model))
    spot = np.zeros_like(crops)
    spot[:, :, 1, 2] = 255
    crops = np.vstack([crops / 50, (crops * 3).clip(0, 255), spot, 0 * crops])
    heads = np.vstack([heads * 100] * 4)
    points = c_gaze(compile_program(model, tmp_path, flag), crops, heads)
    assert difference(model, points, numba_gaze(model, crops, heads)) < 1e-4


@pytest.mark.parametrize(
    ("last", "problem"),
    [
        ("nan 0 0 0 0 0 0", "between 0 and 255"),
        ("inf 0 0 0 0 0 0", "between 0 and 255"),
        ("-3 0 0 0 0 0 0", "between 0 and 255"),
        ("1023 0 0 0 0 0 0", "between 0 and 255"),
        ("9 0 0 nan 0 0 0", "must be numbers"),
        ("9 0 0", "too few"),
        ("9,5 0 0 0 0 0 0", "white space"),
    ],
)
def test_bad_values_get_no_answer(trained, tmp_path, last, problem):
    model = trained("min-norm")[0]
    command, text = [compile_program(model, tmp_path, "-O0"), "--head"], "9 " * (2 * model.crop.pixels - 1)
    result = subprocess.run(command, input=text + last, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (1, "")
    assert problem in result.stderr


@pytest.mark.parametrize(
    "command",
    [
        "c++ -x c++ -std=c++98 -O2 -c",
        "c++ -x c++ -std=c++20 -O2 -c",
        # No system header, no library: anything that the header called would be left undefined.
        "cc -std=c99 -O0 -ffreestanding -fno-stack-protector -nostdinc -nostdlib -static -Wl,-e,look",
        "cc -std=c99 -O2 -ffreestanding -fno-stack-protector -nostdinc -nostdlib -static -Wl,-e,look",
        "avr-gcc -std=c99 -Os -mmcu=atmega2560 -ffreestanding -c",
    ],
)
def test_it_compiles_without_a_warning_or_a_library(trained, tmp_path, command):
    export_c(trained("min-norm")[0], tmp_path / "me.h")
    result = build(tmp_path, CALLER, *command.split())
    assert (result.returncode, result.stderr) == (0, "")


def test_two_models_in_one_program(trained, tmp_path):
    models = {"face": trained("min-norm")[0], "eye": trained("eye-min-norm")[0]}
    source = "#include <stdio.h>\n"
    for name, model in models.items():
        export_c(model, tmp_path / f"{name}.h")
        source += f'#include "{name}.h"\n' * 2
    source += """
        int main(void) {
            float crops[FACE_EYES * FACE_PIXELS], gaze[4];
            int i;
            for (i = 0; i < FACE_EYES * FACE_PIXELS; i++) crops[i] = (float)(50 + i % 7);
            if (!face_gaze(crops, 0, gaze) || !eye_gaze(crops, 0, gaze + 2)) return 1;
            for (i = 0; i < 4; i++) printf("%.9g ", (double)gaze[i]);
            return 0;
        }
    """
    assert build(tmp_path, source, "cc", "-std=c99").stderr == ""
    points = np.array(subprocess.check_output(tmp_path / "a.out").split(), float).reshape(2, 1, 2)
    for model, point in zip(models.values(), points, strict=True):
        levels = 50 + np.arange(model.eyes * model.crop.pixels) % 7
        crops = levels.reshape(1, model.eyes, model.crop.rows, -1)
        assert difference(model, point, numba_gaze(model, crops)) < 1e-4


def test_two_models_of_one_name_do_not_compile(trained, tmp_path):
    export_c(trained("min-norm")[0], tmp_path / "me.h")
    export_c(trained("eye-min-norm")[0], tmp_path / "other.h", "me")
    assert "redefin" in build(tmp_path, '#include "other.h"\n' + CALLER, "cc", "-c").stderr


@pytest.mark.parametrize(
    ("file", "name"),
    [("My model (2).h", "my_model_2"), ("2nd.h", "model_2nd"), ("视线.h", "model"), ("int.H", "int")],
)
def test_any_file_name_gives_an_identifier(trained, tmp_path, file, name):
    assert export_c(trained("eye-min-norm")[0], tmp_path / file) == name
    source = CALLER.replace("me.h", file).replace("me_", f"{name}_")
    assert build(tmp_path, source, "cc", "-std=c99", "-c").stderr == ""


@pytest.mark.parametrize("name", ["", "2a", "a b", "a*/", "é", "a\n"])
def test_a_given_name_must_be_an_identifier(trained, tmp_path, name):
    with pytest.raises(InputError, match="no C identifier"):
        export_c(trained("eye-min-norm")[0], tmp_path / "me.h", name)
