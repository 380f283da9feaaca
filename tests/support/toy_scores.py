"""Functions for the experiment keys `scores` and `joined`, and a section."""

from rlrepro import Section


def worst_and_each(run):
    returns = [row["return"] for row in run.test]
    row, env = run.replay(0)
    assert row == run.test[0]
    return {
        "worst": min(returns),
        "doubled": [2 * r for r in returns],
        "drift": env.unwrapped.drift,
    }


def worst_task(runs):
    """In each test episode. No mean over the tasks' own scores gives this."""
    episodes = zip(*(run.test for run in runs), strict=True)
    return {"worst": [min(row["return"] for row in rows) for rows in episodes]}


def leading(results):
    return Section("Unshown", [f"There are {len(results.joined)} accounts.", "More."], leads=True)
