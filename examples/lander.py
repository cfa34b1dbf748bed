"""Retunes the controller of Gymnasium's LunarLander for a weak engine.

Needs `pip install "gymnasium[box2d]"`. Run it with `python examples/lander.py`.
"""

import gymnasium
from gymnasium.envs.box2d import lunar_lander

import retrim

lunar_lander.MAIN_ENGINE_POWER = 10.5  # The stock gains were made for 13.
lander = gymnasium.make("LunarLander-v3")
STOCK = {"aim": 0.5, "brake": 1.0, "rise": 0.55, "turn": 0.5, "steady": 1.0, "lift": 0.5, "damp": 0.5}


def fly(trial):
    gains, over = trial.parameters, False
    state, _ = lander.reset(seed=trial.seed)
    while not over:
        x, y, drift, climb, angle, spin, *legs = state.tolist()
        lean = max(-0.4, min(0.4, gains["aim"] * x + gains["brake"] * drift))
        turn = 0.0 if any(legs) else gains["turn"] * (lean - angle) - gains["steady"] * spin
        lift = (
            -0.5 * climb
            if any(legs)
            else gains["lift"] * (gains["rise"] * abs(x) - y) - gains["damp"] * climb
        )
        engine = 2 if lift > max(abs(turn), 0.05) else 3 if turn < -0.05 else 1 if turn > 0.05 else 0
        state, reward, over, out_of_time, _ = lander.step(engine)
        if out_of_time:
            return "timeout"
    return "crash" if reward < 0 else abs(state[0]) <= 0.2


parameters = {name: {"start": gain, "range": (0.0, 2.0)} for name, gain in STOCK.items()}
study = retrim.Study(parameters=parameters, seed=1)
print(study.run(fly, budget=40))
proof = study.verify(fly, trials=20, against="start")
print(proof)
