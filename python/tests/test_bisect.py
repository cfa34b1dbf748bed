import retrim


def test_bisect_study_names_the_culprit() -> None:
    parameters = {f"gain_{index}": {"start": 1.0, "good": 0.5} for index in range(6)}
    study = retrim.Study(parameters=parameters, tuner={"method": "bisect"}, seed=1)
    while (best := study.best()).next == "tune":
        trial = study.ask()
        study.tell(trial, "success" if trial.parameters["gain_4"] == 0.5 else "failure")
    assert best.culprits == ["gain_4"]
    assert best.bisection is not None and best.bisection["conclusive"]
    assert list(best.parameters.values()) == [1.0, 1.0, 1.0, 1.0, 0.5, 1.0]
