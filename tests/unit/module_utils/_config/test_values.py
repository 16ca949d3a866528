import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._config import keys, releases, values
from ansible_collections.slurmwright.cluster.plugins.module_utils._config.releases import Release


@pytest.mark.parametrize(
    ("text", "bits", "number"),
    [
        ("8", 16, 8),
        ("010", 16, 8),
        ("0x10", 16, 16),
        ("+5", 16, 5),
        ("2k", 32, 2048),
        ("Unlimited", 16, 65535),
    ],
)
def test_numbers_are_read_as_c_reads_them(text, bits, number):
    assert values.integer(text, bits) == number


@pytest.mark.parametrize("text", ["08", "2k", "65536", "-1", "1.5", "64G", "1,000", "٣", "9" * 5000])
def test_numbers_that_slurm_refuses(text):
    with pytest.raises(ValueError, match=r"^is "):
        values.integer(text, 16)


@pytest.mark.parametrize(
    ("text", "minutes"),
    [
        ("90", 90),
        ("12:00", 12),
        ("0:01", 1),
        ("72:00:00", 4320),
        ("2-12", 3600),
        ("1-06:30", 1830),
        ("1-", 1440),
        ("-1", values.UNLIMITED),
        ("infinite", values.UNLIMITED),
    ],
)
def test_time_limits(text, minutes):
    assert values.minutes(text) == minutes


@pytest.mark.parametrize("text", ["", "24h", "1:2:3:4", "1-2-3", "1:", "1.5"])
def test_times_that_slurm_refuses(text):
    with pytest.raises(ValueError, match="is not a time"):
        values.seconds(text)


@pytest.mark.parametrize(
    ("version", "release", "known"),
    [
        ("24.11.5", "24.11", True),
        ("slurm-wlm 24.11.5", "24.11", True),
        (22.05, "22.05", True),
        ("21.08.5", "22.05", False),
        ("26.11", "26.11", False),
        ("27.05", "26.11", False),
    ],
)
def test_versions_resolve_to_the_nearest_release(version, release, known):
    found, exact = releases.resolve(version)

    assert (str(found), exact) == (release, known)


@pytest.mark.parametrize("version", ["", "24", "24.13", 24.1, "latest", None])
def test_what_is_no_version_is_refused(version):
    with pytest.raises(ValueError, match="is not a Slurm version"):
        releases.resolve(version)


def test_a_key_is_found_in_any_case_and_knows_its_current_name():
    key = keys.lookup("slurm.conf", "NodeName", "PROCS")

    assert (key.name, key.canonical, key.kind, key.bits) == ("Procs", "CPUs", keys.Kind.INTEGER, 16)


def test_prolog_repeats_from_24_05():
    key = keys.lookup("slurm.conf", keys.GLOBAL, "Prolog")

    assert [key.repeatable(release) for release in (Release(23, 11), Release(24, 5))] == [False, True]


def test_suggestions_keep_to_the_release():
    def suggested(release):
        return keys.closest("NamespaceTyp", keys.names("slurm.conf", keys.GLOBAL, release))

    assert suggested(Release(26, 5)) == "NamespaceType"
    assert suggested(Release(22, 5)) != "NamespaceType"
