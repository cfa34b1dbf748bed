"""The DelFly as a Gymnasium environment. Importing this registers `retrim/DelFly-v0`."""

from typing import Any

import gymnasium
import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import InputError
from .worlds import ENDINGS, World

Observation = NDArray[np.float32]

_MAX_DISPARITY = 16.0
_WINDOW_RESPONSE = (-100.0, 100.0)


class DelFlyEnv(gymnasium.Env[Observation, ArrayLike]):
    """Find the window and fly through it, on the physics of `retrim.worlds`.

    - Action: the rudder, from -1 to 1, positive to the right, held for 0.1 s.
    - Observation: the mean disparity in pixels, which grows near walls, and the window detector's response,
      which is under 70 when a window is near and in view.
    - Reward: 1 through the window, -1 into a wall, otherwise 0. Either ends the episode.
    - Truncation: after 100 s.
    - Info: `pose` (x and y in metres, heading in radians), and at the end `outcome`.

    `reset(seed=n)` starts the flight that `World.fly` flies for that seed. `constants` change the world.
    """

    def __init__(self, world: str = "delfly/baseline", render_mode: None = None, **constants: float) -> None:
        if render_mode is not None:
            raise InputError("the DelFly does not render; draw flights with `retrim simulate --plot`")
        self.world = World(world, tree=None, **constants)
        low = np.array([0.0, _WINDOW_RESPONSE[0]], np.float32)
        high = np.array(
            [_MAX_DISPARITY * self.world.constants["disparity_gain"], _WINDOW_RESPONSE[1]], np.float32
        )
        self.observation_space = gymnasium.spaces.Box(low, high)
        self.action_space = gymnasium.spaces.Box(-1.0, 1.0, (1,))
        self._stepper = self.world._native.stepper(0)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, dict[str, Any]]:
        """Starts a flight from a random place and heading."""
        super().reset(seed=seed)
        flight = int(self.np_random.integers(2**63)) if seed is None else seed
        self._stepper = self.world._native.stepper(flight)
        return np.array(self._stepper.observation(), np.float32), {"pose": self._stepper.pose()}

    def step(self, action: ArrayLike) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        """Flies one tick."""
        ending = self._stepper.step(np.asarray(action).item())
        info: dict[str, Any] = {"pose": self._stepper.pose()}
        if ending is not None:
            info["outcome"] = ENDINGS[ending]
        reward = {"success": 1.0, "crash": -1.0}.get(info.get("outcome", ""), 0.0)
        seen = np.array(self._stepper.observation(), np.float32)
        return seen, reward, reward != 0.0, info.get("outcome") == "timeout", info


gymnasium.register("retrim/DelFly-v0", entry_point=f"{__name__}:DelFlyEnv")
