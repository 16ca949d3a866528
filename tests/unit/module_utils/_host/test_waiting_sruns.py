from ansible_collections.slurmwright.cluster.plugins.module_utils._host.processes import waiting_sruns


def test_only_an_srun_of_this_host_without_its_watcher_is_waiting(tmp_path):
    table = {
        "self": ("python3", "S", 1, "here"),
        "10": ("srun", "S", 9, "here"),
        "11": ("srun", "S", 10, "here"),
        "12": ("srun", "S", 9, "here"),
        "13": ("srun", "Z", 9, "here"),
        "14": ("srun", "S", 9, "a container"),
        "15": ("mysrun", "S", 9, "here"),
    }
    for pid, (name, state, parent, namespace) in table.items():
        (tmp_path / pid / "ns").mkdir(parents=True)
        (tmp_path / pid / "ns/pid").symlink_to(namespace)
        (tmp_path / pid / "stat").write_text(f"{pid} ({name}) {state} {parent} 0")

    assert waiting_sruns(tmp_path) == ["12"]
