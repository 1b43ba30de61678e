import os

import joblib
import pytest

from nlsp_cli import runner
from nlsp_cli.batch.workers import Task, on_this_machine

pytestmark = pytest.mark.skipif(joblib.cpu_count() < 2, reason="needs worker processes")


def test_a_task_that_kills_its_worker_fails_alone():
    def task(number):
        return Task(str(number), lambda _: os._exit(1) if number == 3 else runner.Files({}, {}))

    replies = list(on_this_machine(map(task, range(30)), 2))
    assert sorted(int(reply.name) for reply in replies) == list(range(30))
    assert [reply.name for reply in replies if reply.status == "failed"] == ["3"]
