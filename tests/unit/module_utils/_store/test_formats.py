import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._host.shell import HostError
from ansible_collections.slurmwright.cluster.plugins.module_utils._store.formats import Format

FIRST = Format("Remove it")
SECOND = Format("Remove it", [lambda data: {"hosts": [data["host"]]}])
THIRD = Format("Remove it", [*SECOND.migrations, lambda data: {**data, "count": len(data["hosts"])}])


@pytest.mark.parametrize(
    ("writer", "written", "reader", "read"),
    [
        (FIRST, {"host": "a"}, FIRST, {"host": "a"}),
        (FIRST, {"host": "a"}, SECOND, {"hosts": ["a"]}),
        (FIRST, {"host": "a"}, THIRD, {"hosts": ["a"], "count": 1}),
        (SECOND, {"hosts": []}, SECOND, {"hosts": []}),
        (SECOND, {"hosts": []}, THIRD, {"hosts": [], "count": 0}),
    ],
)
def test_an_earlier_format_is_migrated_as_it_is_read_and_the_file_stays(
    tmp_path, writer, written, reader, read
):
    (tmp_path / "file").write_bytes(writer.dump(written))

    assert reader.read(tmp_path / "file") == read
    assert (tmp_path / "file").read_bytes() == writer.dump(written)


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "file").write_bytes(THIRD.dump({}))

    with pytest.raises(HostError, match="has format 3, from a newer slurmwright"):
        SECOND.read(tmp_path / "file")


@pytest.mark.parametrize(
    "content",
    [
        None,
        b"",
        b"\xff",
        b'{"format": 2',
        b"[]",
        b"7",
        b"{}",
        b'{"format": "2"}',
        b'{"format": 1.5}',
        b'{"format": 1}',
        b'{"format": 0, "host": "a"}',
    ],
)
def test_a_damaged_file_is_refused_with_its_remedy(tmp_path, content):
    if content is not None:
        (tmp_path / "file").write_bytes(content)

    with pytest.raises(HostError, match=r"file is missing or damaged\. Remove it"):
        SECOND.read(tmp_path / "file")
