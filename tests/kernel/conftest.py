import pytest


@pytest.fixture
def write(tmp_path):
    """Writes files under a temporary folder, and returns the path of the first."""

    def write_files(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / next(iter(files))

    return write_files
