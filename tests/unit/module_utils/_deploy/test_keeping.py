import pytest

from ansible_collections.slurmwright.cluster.plugins.module_utils._deploy import keeping
from ansible_collections.slurmwright.cluster.plugins.module_utils._slurm.live import Client, Reservation


class Controller(Client):
    """One open partition, and the reservations that it has been told to make."""

    def __init__(self, jobs):
        self.reasons, self.reserved, self.released = jobs, {}, []

    def answers(self, verb, job):
        if verb == "delete":  # It is done, but the answer comes too late.
            return self.scontrol(verb, job)
        assert verb == "release"
        return self.released.append(job)

    def scontrol(self, verb, *arguments):
        pairs = dict(each.split("=") for each in arguments if "=" in each)
        assert (verb == "create") != (pairs["ReservationName"] in self.reserved)
        if self.reserved.pop(pairs["ReservationName"], None) is None:
            self.reserved[pairs["ReservationName"]] = pairs

    def queue(self, names):
        rows = ((job, "9" if why == "Priority" else "0", why) for job, why in self.reasons.items())
        return [dict(zip(names, row)) for row in rows]

    def partition_values(self):
        return {"batch": {"State": "UP", "TotalNodes": "2"}}

    def reservations(self):
        return list(map(Reservation, self.reserved))


@pytest.fixture
def keeper():
    return keeping.Keeper(keeping.Keep({"batch": "UP"}), {}, lambda: None)


def test_no_job_starts_during_a_reload_and_a_killed_run_blocks_none_for_long(keeper):
    controller = Controller({"7": "Priority"})

    keeper.protect(controller)
    keeper.protect(controller)
    (fence,) = controller.reserved.values()
    keeper.reinstate(controller)

    assert (fence["Nodes"], fence["Duration"], fence["Flags"]) == ("ALL", "2", "MAINT,IGNORE_JOBS")
    assert not controller.reserved


def test_a_cluster_without_jobs_gets_no_reservation(keeper):
    controller = Controller({})

    keeper.protect(controller)

    assert not controller.reserved


def test_only_a_job_that_slurm_has_held_meanwhile_is_released(keeper):
    controller = Controller({"7": "Priority", "8": "BadConstraints", "9": "Priority"})

    keeper.protect(controller)
    controller.reasons.update({"7": "BadConstraints", "9": "JobHeldUser"})
    keeper.reinstate(controller)

    assert (controller.released, keeper.note.get("unfit")) == (["7"], None)
