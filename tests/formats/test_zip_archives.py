import zipfile
import zlib

import pytest

from oarlock import OarlockError
from oarlock_paddle import limits
from oarlock_paddle.reader import read
from paddle_samples import MODEL, PARAMS, assert_params


def zipped(folder, prefix="", compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(folder / "m.zip", "w", compression) as archive:
        archive.writestr("__MACOSX/._m.pdmodel", b"\0\5\x16\7")
        for name, data in MODEL.items():
            archive.writestr(prefix + name, data)
    return folder / "m.zip"


@pytest.mark.parametrize("prefix", ["", "a/b/", "a\\", "/a/"])
@pytest.mark.parametrize("compression", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_LZMA, zipfile.ZIP_BZIP2])
def test_a_zip_loads_as_its_folder_would(tmp_path, prefix, compression):
    assert_params(read(zipped(tmp_path, prefix, compression)))


@pytest.mark.parametrize("damage", [lambda data: data[:-30], lambda data: data.replace(PARAMS, PARAMS[:-1] + b"\x11")])
def test_damage_is_noticed(tmp_path, damage):
    path = zipped(tmp_path)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(OarlockError, match="truncated or damaged"):
        read(path)


@pytest.mark.parametrize(("limit", "words"), [("ARCHIVE_BYTES", "too large"), ("ARCHIVE_MEMBERS", "too many")])
def test_a_tars_limits_hold(tmp_path, monkeypatch, limit, words):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(OarlockError, match=words):
        read(zipped(tmp_path))


@pytest.mark.parametrize("compression", [zipfile.ZIP_LZMA, zipfile.ZIP_BZIP2])
def test_a_member_cannot_hide_its_size_from_the_limit(tmp_path, compression):
    with zipfile.ZipFile(path := zipped(tmp_path), "a", compression) as archive:
        archive.writestr("padding", bytes(1000))
        member = archive.getinfo("padding")
        member.file_size, member.CRC = 1, zlib.crc32(bytes(1))
    with pytest.raises(OarlockError, match="truncated or damaged"):
        read(path)
