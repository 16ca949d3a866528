import pytest

from tests.faults import FAULTS, ROOT


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_each_fault_still_has_its_one_place(fault):
    assert (ROOT / "plugins/plugin_utils" / fault.file).read_text().count(fault.right) == 1
