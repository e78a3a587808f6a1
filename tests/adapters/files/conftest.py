import pytest

from modeshift.adapters.files.formats import read_file
from modeshift.adapters.files.options import ReadOptions


@pytest.fixture
def told():
    return []


@pytest.fixture
def read_text(tmp_path, told):
    """Saves text or bytes and reads them. Further keywords are those of `ReadOptions`."""

    def read(text, name="in.csv", sample_rate_hz=None, beam_name="arm", **options):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        chosen = ReadOptions(tell=told.append, **options)
        return read_file(tmp_path / name, sample_rate_hz, beam_name, chosen)

    return read
