import os
import stat

import pytest

from headpose_edge.system.atomic import write_atomically


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o644])
def test_a_file_keeps_its_mode_its_owner_and_the_link_to_it(tmp_path, mode):
    file, link = tmp_path / "file", tmp_path / "link"
    file.write_text("old")
    file.chmod(mode)
    owner = 1234 if os.geteuid() == 0 else os.geteuid()
    os.chown(file, owner, -1)
    link.symlink_to(file)
    write_atomically(link, b"new")
    assert (file.read_text(), stat.S_IMODE(file.stat().st_mode)) == ("new", mode)
    assert file.stat().st_uid == owner
    assert link.is_symlink()
    assert sorted(tmp_path.iterdir()) == [file, link]
