import pytest

from psro_ro.formats import read_table
from psro_ro.support.errors import PsroError


@pytest.fixture
def saved(tmp_path):
    """Saves text or bytes exactly as given, and returns the path."""

    def save(name, content):
        path = tmp_path / name
        path.unlink(missing_ok=True)  # Some file systems wait for the disk when a file is emptied.
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def refusal():
    """The message with which a file is refused, checked to be one line that names the file."""

    def message(path, *args, read=read_table, **settings):
        with pytest.raises(PsroError) as caught:
            read(path, *args, **settings)
        text = str(caught.value)
        assert text.startswith(str(path))
        assert "\n" not in text
        return text.removeprefix(str(path))

    return message
