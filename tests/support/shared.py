"""Validation data that lies beside the repository, since it is not ours to commit."""

from pathlib import Path

import pytest

SHARED = Path(__file__).parents[3] / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason=f"the data in {SHARED} is absent")
