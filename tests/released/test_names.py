from tests.released import names


def test_every_name_that_was_released_still_exists():
    assert names.released() - names.current() == set()
