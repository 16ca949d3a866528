from ansible_collections.slurmwright.cluster.plugins.module_utils._host import processes


def test_a_step_without_a_process_is_told_from_one_at_work(tmp_path):
    table = {
        "self": ("python", 1),
        "10": ("slurmstepd: [7.batch]", 1),
        "11": ("bash", 10),
        "12": ("slurmstepd: [7.0]", 1),
        "20": ("slurmstepd: [8.batch]", 1),
        "21": ("slurmstepd: [8.extern]", 1),
        "22": ("sleep", 21),
        "30": ("slurmstepd: [9.extern]", 1),
        "31": ("sleep", 30),
    }
    for pid, (title, parent) in table.items():
        (tmp_path / pid / "ns").mkdir(parents=True)
        (tmp_path / pid / "ns/pid").symlink_to("pid:[1]")
        (tmp_path / pid / "cmdline").write_text(title)
        (tmp_path / pid / "stat").write_text(f"{pid} (a) 10 b) S {parent} 0")

    assert processes.jobs(tmp_path) == {"7": True, "8": False, "9": None}
