"""32-bit Pi OS runs the bundles in tflite-runtime 2.14, under NumPy 1."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from modeshift.adapters.bundles.beam_models import SHIPPED
from modeshift.adapters.bundles.interpreter import Model

ROOT = Path(__file__).parents[2]
ANSWER = """
import sys, pathlib, numpy as np
from modeshift.adapters.bundles.interpreter import Model
inputs = np.load(sys.argv[1])
np.savez(sys.argv[2], *(Model(pathlib.Path(name).read_bytes())(inputs[name]) for name in inputs))
"""


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="tflite-runtime needs Python 3.11")
def test_every_shipped_model_and_a_diagnosis_agree_with_litert(tmp_path):
    packages = ["tflite-runtime==2.14.0", "numpy<2", "msgspec"]
    site = tmp_path / "site"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-compile", "--target", site]
    subprocess.run([*pip, *packages], check=True)

    def in_old_runtime(*arguments):
        path = os.pathsep.join(map(str, (site, ROOT / "edge", ROOT / "firmware_bridge")))
        # -S hides this environment's own packages.
        command = [sys.executable, "-S", *arguments]
        return subprocess.check_output(command, env={"PYTHONPATH": path}, cwd=ROOT)

    rng = np.random.default_rng(0)
    models = {str(path): Model(path.read_bytes()) for path in SHIPPED.glob("*/*.tflite")}
    inputs = {name: rng.normal(0, 0.4, (200, model.width)) for name, model in models.items()}
    np.savez(tmp_path / "inputs.npz", **inputs)
    in_old_runtime("-c", ANSWER, tmp_path / "inputs.npz", tmp_path / "outputs.npz")
    outputs = np.load(tmp_path / "outputs.npz").values()
    assert len(models) >= 3
    for (name, model), output in zip(models.items(), outputs, strict=True):
        np.testing.assert_allclose(output, model(inputs[name]), atol=1e-4, err_msg=name)

    (tmp_path / "answers.json").write_bytes(in_old_runtime("-m", "tests.arm.answers"))
    compare = [sys.executable, "-m", "tests.arm.answers", tmp_path / "answers.json"]
    assert subprocess.run(compare, cwd=ROOT).returncode == 0
