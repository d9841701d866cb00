"""Which differences between runs count, on made-up timings."""

import numpy as np
import pytest

from edgegaze.bench import gate
from edgegaze.bench.gate import differences
from edgegaze.bench.results import Results, Timing, read_results
from edgegaze.errors import EdgegazeError, InputError

WHOLE, HEAD = ("Tracking", "whole frame"), ("Tracking", "network, head")


def check(before, after, percent):
    gate.check({"before": before, "after": after}, percent)


def run(random, slowdown=1.0, machine=1.0, spread=0.025):
    """Each process has a pace of its own, and a third of its rounds are disturbed."""

    def row(key, microseconds):
        rounds = microseconds * np.where(random.random(20) < 1 / 3, 1.6, 1) * random.lognormal(0, spread)
        return Timing.in_rounds(*key, 1000 * machine * rounds[:, None] * random.lognormal(0, 0.05, (20, 50)))

    return Results({}, [row(WHOLE, 50 * slowdown), row(HEAD, 12), row(("Tracking", "yardstick"), 30)], {})


def alarms(runs, **change):
    random, count = np.random.default_rng(0), 0
    for _ in range(20):
        try:
            check([run(random) for _ in range(runs)], [run(random, **change) for _ in range(runs)], 15)
        except EdgegazeError as error:
            count += str(error).startswith("slower: whole frame (Tracking) by")
    return count


@pytest.mark.parametrize("runs", [1, 4])
def test_only_a_real_slowdown_past_the_threshold_is_an_alarm(runs):
    assert alarms(runs) == alarms(runs, slowdown=1.05) == alarms(runs, slowdown=0.6) == 0
    assert alarms(runs, machine=1.4) <= 1
    assert alarms(runs, slowdown=1.3) >= (20 if runs > 1 else 16)


def test_repeats_judge_more_rows_and_finer_changes():
    random = np.random.default_rng(1)
    before, after = ([run(random, slowdown, spread=0.01) for _ in range(6)] for slowdown in (1, 0.93))
    lone, repeated = differences(before[:1], after[:1]), differences(before, after)
    assert (lone[WHOLE].verdict, HEAD in lone) == ("", False)
    assert (repeated[WHOLE].verdict, repeated[HEAD].verdict) == ("faster", "")


def test_a_gate_that_can_judge_nothing_fails():
    released = Results({}, [Timing(*WHOLE, 2000, 50, 60, 70, 80)], {})
    with pytest.raises(InputError, match="no row can be judged"):
        check([released], [released], 15)
    check([released] * 3, [released] * 3, 15)


def test_runs_come_from_one_file_or_a_folder_and_set_the_exit_status(cli, tmp_path):
    random = np.random.default_rng(2)
    (tmp_path / "before.json").write_text("".join(run(random).as_json() + "\n" for _ in range(3)))
    (tmp_path / "after").mkdir()
    for number in range(4):
        (tmp_path / "after" / f"{number}.json").write_text(run(random, 1.3).as_json())
    assert [len(read_results(tmp_path / name)) for name in ("before.json", "after")] == [3, 4]
    for options, status in ([], 0), (["--fail-over", 50], 0), (["--fail-over", 15], 1):
        result = cli("bench", "--compare", "before.json", "after", *options, cwd=tmp_path)
        assert (result.returncode, result.stdout.count("slower")) == (status, 1), result.stderr
