from rlrepro.experiments.plan import RunId
from rlrepro.files import write_atomically
from rlrepro.tracking.status import Watched
from rlrepro.tracking.wandb_runs import run_id

FIRST_RELEASE = "4adb517f5995241d"  # what release 0.1.0 gives ppo, seed 3, in the folder old-build


def test_a_run_keeps_the_id_that_the_first_release_gave_it(tmp_path):
    def id_of(folder, task=""):
        return run_id("demo", Watched(RunId("ppo", task, 3), tmp_path / "store" / folder))

    assert id_of("old-build") == FIRST_RELEASE != id_of("new-build")
    write_atomically(tmp_path / "taken-over/old", "new")
    assert id_of("new-build") == FIRST_RELEASE


def test_tasks_that_share_a_run_have_ids_of_their_own(tmp_path):
    runs = [Watched(RunId("ppo", task, 3), tmp_path / "store/a-b") for task in ("calm", "windy")]
    assert run_id("demo", runs[0]) != run_id("demo", runs[1])
