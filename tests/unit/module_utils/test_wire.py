import json
import random

import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils import _wire
from ansible_collections.slurmwright.cluster.plugins.module_utils._slurm.live import Job, Live, NodeStatus
from ansible_collections.slurmwright.cluster.plugins.module_utils._steps.step import Answer, Failure
from ansible_collections.slurmwright.cluster.plugins.module_utils._store.files import File

SIMPLE = (None, True, False, 0, -7, 2**70, 0.5, "", "@", "bytes", "{{ 7 }}", 'é\n"', "\udc80", b"", b"\xff\0")


def value(source, depth):
    def several():
        return [value(source, depth - 1) for _ in range(source.randrange(4))]

    makers = (
        several,
        lambda: tuple(several()),
        lambda: frozenset(source.sample(range(8), source.randrange(4))),
        lambda: {source.choice(SIMPLE): each for each in several()},
        lambda: {source.choice(("@", "a", "b")): each for each in several()},
        lambda: Answer(several(), Failure("full", lock_lost=True)),
        lambda: Live({"n1": NodeStatus("n1", "IDLE", True)}, [Job("1", "bob", "RUNNING", "batch", "n1")]),
        lambda: File(source.randbytes(9), 0o600, "munge"),
    )
    return source.choice(makers)() if depth and source.random() < 0.8 else source.choice(SIMPLE)


def shape(each):
    """With the types, since a named tuple equals a plain one, and 1 equals True."""
    if isinstance(each, (list, tuple)):
        return type(each), list(map(shape, each))
    if isinstance(each, dict) or hasattr(each, "__dict__"):
        return type(each), shape(list(getattr(each, "__dict__", each).items()))
    return type(each), each


def test_a_value_arrives_as_it_was_sent():
    for seed in range(500):
        sent = value(random.Random(seed), 4)

        assert shape(_wire.loads(_wire.dumps(sent).encode().decode())) == shape(sent), seed


@pytest.mark.parametrize(
    "name",
    [
        pytest.param("os:mkdir", id="standard-library"),
        pytest.param("..os:mkdir", id="relative"),
        pytest.param("._store.files:os.mkdir", id="attribute"),
        pytest.param("._store.files:Path", id="imported-class"),
        pytest.param("._store.files:account", id="our-function"),
        pytest.param("._store.lock:Lock", id="our-class-that-is-no-record"),
        pytest.param("._steps.staging:File", id="record-under-another-name"),
        pytest.param("._host.auth:MUNGE", id="instance"),
        pytest.param("...plugin_utils._engine.flow:Report", id="record-of-the-control-node"),
        pytest.param("eval", id="built-in"),
    ],
)
def test_a_reply_builds_nothing_but_our_records(name, tmp_path):
    with pytest.raises((ValueError, ImportError, AttributeError)):
        _wire.loads(json.dumps({"@": [name, [str(tmp_path / "made")]]}))

    assert not (tmp_path / "made").exists()
