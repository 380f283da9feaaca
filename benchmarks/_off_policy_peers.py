"""SAC and TD3 of Rejax, RLtools and SBX on Pendulum, run by the peer's interpreter.

    _off_policy_peers.py PEER ALGORITHM STEPS WIDTH BATCH_SIZE

SBX has Gymnasium's Pendulum, and the others compile their own.
Once it has compiled, it trains for each seed that it reads, and prints the CPU seconds.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

ANSWER = "seconds:"  # the peers print much else
WARM_UP, RATE, TAU, NOISE = 100, 1e-3, 0.005, 0.1
_PENDULUM = """\
#include <rl_tools/rl/environments/pendulum/operations_cpu.h>
template <typename T, typename TI>
using ENVIRONMENT_FACTORY = rl_tools::rl::environments::Pendulum<
    rl_tools::rl::environments::pendulum::Specification<T, TI>>;
"""


def rejax(algorithm: str, steps: int, width: int, batch_size: int) -> Callable[[int], Any]:
    import jax
    import rejax

    if algorithm == "sac":
        own: dict[str, Any] = {"hidden_layer_sizes": (width, width)}
    else:
        assert width == 64, "Rejax's TD3 has no other width"
        own = {f"{part}_kwargs": {"activation": "relu"} for part in ("actor", "critic")}
        own["exploration_noise"] = NOISE
    agent = getattr(rejax, algorithm.upper()).create(
        env="Pendulum-v1",
        total_timesteps=steps,
        eval_freq=steps,
        skip_initial_evaluation=True,
        num_envs=1,
        buffer_size=steps,
        fill_buffer=WARM_UP,
        batch_size=batch_size,
        learning_rate=RATE,
        polyak=1 - TAU,
        **own,
    )
    agent = agent.replace(eval_callback=lambda *_: ())
    train = jax.jit(agent.train).lower(jax.random.PRNGKey(0)).compile()
    return lambda seed: jax.block_until_ready(train(jax.random.PRNGKey(seed)))


def rltools(algorithm: str, steps: int, width: int, batch_size: int) -> Callable[[int], Any]:
    import rltools

    folder = Path(sys.prefix, "pendulum")
    folder.mkdir(exist_ok=True)
    (folder / "environment.h").write_text(_PENDULUM)
    module = getattr(rltools, algorithm.upper())(
        {"path": str(folder), "action_dim": 1, "observation_dim": 3},
        interface_name=f"pendulum_{steps}_{width}_{batch_size}",
        enable_evaluation=False,
        force_blas=True,
        STEP_LIMIT=steps,
        N_WARMUP_STEPS=WARM_UP,
        OPTIMIZER_ALPHA=RATE,
        **{f"{part}_BATCH_SIZE": batch_size for part in ("ACTOR", "CRITIC")},
        **{f"{part}_HIDDEN_DIM": width for part in ("ACTOR", "CRITIC")},
    )

    def train(seed: int) -> None:
        state = module.State(seed)
        while not state.step():
            pass

    return train


def sbx(algorithm: str, steps: int, width: int, batch_size: int) -> Callable[[int], Any]:
    import gymnasium
    import jax
    import numpy as np
    import sbx
    from stable_baselines3.common.noise import NormalActionNoise

    noise = NormalActionNoise(np.zeros(1), np.full(1, NOISE)) if algorithm == "td3" else None
    model = getattr(sbx, algorithm.upper())(
        "MlpPolicy",
        gymnasium.make("Pendulum-v1", disable_env_checker=True),
        learning_rate=RATE,
        learning_starts=0,
        batch_size=batch_size,
        action_noise=noise,
        policy_kwargs={"net_arch": [width, width]},
        seed=0,
    )
    model.learn(8)  # JAX compiles for each new model, so one model goes on in every turn
    return lambda seed: jax.block_until_ready(model.learn(steps).policy.qf_state)


if __name__ == "__main__":
    peer, name, *sizes = sys.argv[1:]
    run = {"rejax": rejax, "rltools": rltools, "sbx": sbx}[peer](name, *map(int, sizes))
    for line in sys.stdin:
        start = time.process_time()
        run(int(line))
        print(f"\n{ANSWER}{time.process_time() - start}", flush=True)
