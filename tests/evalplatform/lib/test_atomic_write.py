import os
import stat

import pytest

from evalplatform.lib.downloads import Download


def save(path, *, fails=False):
    def chunks():
        yield b"new"
        if fails:
            raise KeyboardInterrupt

    Download("results", "csv", chunks()).save(path)


@pytest.mark.parametrize("name", ["absent.csv", "old.csv", "link.csv"])
def test_an_export_that_fails_leaves_the_folder_as_it_was(tmp_path, name):
    (tmp_path / "old.csv").write_text("old")
    (tmp_path / "link.csv").symlink_to("old.csv")
    with pytest.raises(KeyboardInterrupt):
        save(tmp_path / name, fails=True)
    left = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert left == {"old.csv": "old", "link.csv": "old"}


@pytest.mark.parametrize("name", ["old.csv", "link.csv"])
def test_a_replaced_file_keeps_its_permissions_and_links_to_it(tmp_path, name):
    old = tmp_path / "old.csv"
    old.touch(0o600)
    (tmp_path / "link.csv").symlink_to(old)
    save(tmp_path / name)
    assert (old.read_text(), stat.S_IMODE(old.stat().st_mode)) == ("new", 0o600)
    assert (tmp_path / "link.csv").is_symlink()


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    save(tmp_path / "pipe")
    assert os.read(reader, 10) == b"new"
    os.close(reader)
