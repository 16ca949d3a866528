import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._host.commands import Result
from ansible_collections.slurmwright.cluster.plugins.module_utils._host.gpus import gpu_facts, gres_type

REPORT = """<?xml version="1.0" ?>
<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v12.dtd">
<nvidia_smi_log>
<gpu id="00000000:07:00.0"><product_name>NVIDIA A100-SXM4-40GB</product_name><minor_number>1</minor_number>
  <mig_mode><current_mig>Disabled</current_mig></mig_mode><mig_devices>None</mig_devices></gpu>
<gpu id="00000000:8A:00.0"><product_name>NVIDIA A100-SXM4-40GB</product_name><minor_number>0</minor_number>
  <uuid>GPU-b</uuid><mig_mode><current_mig>Enabled</current_mig></mig_mode>
  <mig_devices><mig_device><index>0</index>
    <gpu_instance_id>2</gpu_instance_id><compute_instance_id>0</compute_instance_id>
  </mig_device></mig_devices></gpu>
</nvidia_smi_log>
"""
LISTING = "GPU 0: A100 (UUID: GPU-a)\nGPU 1: A100 (UUID: GPU-b)\n  MIG 3g.20gb     Device  0: (UUID: MIG-c)\n"


def tree(root, files):
    packages = {f"sys/devices/system/cpu/cpu{n}/topology/core_siblings_list": f"{n},{n + 2}" for n in (0, 1)}
    for path, text in {**packages, **files}.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(f"{text}\n")
    return root


def test_nvidia_cards_and_mig_instances(tmp_path):
    files = {
        "sys/bus/pci/devices/0000:8a:00.0/local_cpulist": "1,3",
        "proc/driver/nvidia-caps/mig-minors": "config 1\ngpu0/gi2/access 21\ngpu0/gi2/ci0/access 22",
    }

    found = gpu_facts(lambda argv, **_: Result(0, LISTING if "-L" in argv else REPORT), tree(tmp_path, files))

    assert [(each["type"], each["files"], each["sockets"]) for each in found] == [
        ("a100", ["/dev/nvidia1"], []),
        (
            "a100_3g.20gb",
            ["/dev/nvidia0", "/dev/nvidia-caps/nvidia-cap21", "/dev/nvidia-caps/nvidia-cap22"],
            [1],
        ),
    ]


def test_amd_cards_without_any_tool(tmp_path):
    nodes = "sys/class/kfd/kfd/topology/nodes"
    files = {
        f"{nodes}/0/properties": "cpu_cores_count 4\nsimd_count 0\ndrm_render_minor 0",
        f"{nodes}/1/properties": "simd_count 416\ngfx_target_version 90010\n"
        "location_id 49408\ndrm_render_minor 128",
        "sys/bus/pci/devices/0000:c1:00.0/local_cpulist": "0,2",
    }

    (gpu,) = gpu_facts(lambda argv, **_: Result(127), tree(tmp_path, files))

    assert (gpu["vendor"], gpu["type"], gpu["files"], gpu["sockets"]) == (
        "amd",
        "gfx90a",
        ["/dev/dri/renderD128"],
        [0],
    )


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        ("Tesla T4", "t4"),
        ("NVIDIA H100 80GB HBM3", "h100"),
        ("NVIDIA RTX A6000", "rtx_a6000"),
        ("AMD Instinct MI250X", "mi250x"),
    ],
)
def test_types_are_short(model, kind):
    assert gres_type(model) == kind
