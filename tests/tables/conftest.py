import pytest

from dfuzzy.tables import opening
from dfuzzy.tables.readers import delimited, source


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def tiny_blocks(monkeypatch):
    """Makes a table of a few hundred rows behave as one of millions."""
    monkeypatch.setattr(opening, "MOST_CELLS_IN_MEMORY", 0)
    monkeypatch.setattr(delimited, "RUN_CHARACTERS", 2000)
    monkeypatch.setattr(source, "BLOCK_CELLS", 500)
