"""The soak's load: chores that each repeat in a process of their own, on about one core in all."""

import itertools
import multiprocessing
import os
import time
from collections.abc import Callable

from harness import workloads
from harness.churn import LOOK_BACK_SECONDS, Churn

FOREVER = 1e9


class Load:
    def __init__(self, churn: Churn) -> None:
        self.churn = churn
        self.profctl = churn.testbed.profctl.path
        self.workloads = itertools.cycle(workloads.WHOLE_SHARES)
        self.stopping = multiprocessing.Event()
        # They outlive every segment, so that whatever is kept for a living process shows.
        self.residents = [churn.testbed.spawn(churn.program, scene, FOREVER, 20)
                          for scene in ("stacks", "code", "marks")]
        self.chores = [
            multiprocessing.Process(target=self.repeat, args=(chore, rest_seconds), daemon=True)
            for chore, rest_seconds in (
                (self.run_workload, 5), (self.run_new_binaries, 0.7), (churn.overrun_rings, 50),
                (self.misbehave, 8), (self.ask_politely, 10), (self.ask_for_much, 40))]
        for chore in self.chores:
            chore.start()

    def repeat(self, chore: Callable[[], None], rest_seconds: float) -> None:
        while not self.stopping.wait(rest_seconds):
            chore()

    def run_workload(self) -> None:
        self.churn.run(workloads.RUN, next(self.workloads))

    def run_new_binaries(self) -> None:
        for scene in ("stacks", "code", "marks"):
            self.churn.run_new_binary(scene, 0.03)

    def misbehave(self) -> None:
        self.churn.misbehave(seconds=15)

    def ask_politely(self) -> None:
        run, program = self.churn.run, self.churn.program
        run(self.profctl, "mark", f"deploy {time.time()}")
        run(self.profctl, "dump", "--since", "20s")
        run(self.profctl, "record", "--format", "folded", "--", program, "stacks", 0.1,
            user="nobody")
        run(self.profctl, "attach", self.residents[0].pid, "--wall", "--duration", "1s",
            "--format", "folded")

    def ask_for_much(self) -> None:
        self.churn.run(self.profctl, "dump", "--since", f"{LOOK_BACK_SECONDS}s",
                       "--format", "folded")

    def is_sound(self) -> bool:
        return (all(chore.is_alive() for chore in self.chores)
                and all(resident.poll() is None for resident in self.residents))

    def stop(self) -> bool:
        """Whether all of it, and so every well-behaved client, did well to the end."""
        was_sound = self.is_sound()
        self.stopping.set()
        for chore in self.chores:
            chore.join()
        for resident in self.residents:
            resident.kill()
            resident.wait()
        return was_sound and all(chore.exitcode == os.EX_OK for chore in self.chores)
