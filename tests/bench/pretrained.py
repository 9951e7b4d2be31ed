"""Plays a scenario on kiln and on ONNX Runtime."""

import functools
from pathlib import Path

import kiln
from cases import Case, Feeds, Outputs
from measure import WrongResult, check, open_session
from scenarios import Scenario


def tolerance_of(name: str) -> float:
    # The voice amplifies rounding: changing the last bit of its weights moves ONNX Runtime's own result by 2e-4.
    return 1e-3 if name == "piper" else 2e-4


class Reference:
    """Runs ONNX Runtime, and keeps the calls to time."""

    def __init__(self, name: str) -> None:
        self.name, self.tolerance = name, tolerance_of(name)
        self.cases: list[Case] = []
        self.session = functools.cache(functools.partial(open_session, threads=1))

    def __call__(self, model: Path, feeds: Feeds, label: str = "") -> Outputs:
        if label:
            self.cases.append(Case(f"{self.name}.{label}", model, feeds, self.tolerance))
        outputs: Outputs = self.session(model).run(None, feeds)
        return outputs


class Checked:
    """Runs kiln, and compares every call with the reference."""

    def __init__(self, reference: Reference) -> None:
        self.reference = reference
        self.models: dict[Path, kiln.Model] = {}
        self.errors: list[float] = []

    def __call__(self, model: Path, feeds: Feeds, label: str = "") -> Outputs:
        if model not in self.models:
            self.models[model] = kiln.load(model)
        outputs: Outputs = self.models[model].run(feeds)
        self.errors.append(check(outputs, self.reference(model, feeds), self.reference.tolerance))
        return outputs


def cases_of(scenario: Scenario) -> list[Case]:
    reference = Reference(scenario.__name__)
    scenario(reference)
    return reference.cases


def check_agreement(scenario: Scenario) -> Checked:
    """Each runtime feeds on its own outputs, and both must come to the same conclusions."""
    checked = Checked(Reference(scenario.__name__))
    ours, theirs = scenario(checked), scenario(checked.reference)
    if ours != theirs:
        raise WrongResult(f"kiln concludes {ours}, and ONNX Runtime {theirs}")
    return checked


def print_agreement(scenarios: list[Scenario]) -> bool:
    """Returns whether they all agree."""
    print(f"{'Agreement with ONNX Runtime':<28}{'calls':>7}{'L2 error':>10}{'plans':>7}{'compiling':>11}")
    passed = True
    for scenario in scenarios:
        try:
            checked = check_agreement(scenario)
        except (kiln.Error, WrongResult) as error:
            print(f"{scenario.__name__:<28} FAILED: {error}", flush=True)
            passed = False
            continue
        stats = [model.stats for model in checked.models.values()]
        print(
            f"{scenario.__name__:<28}{len(checked.errors):>7}{max(checked.errors):>10.1e}"
            f"{sum(s.plans_built for s in stats):>7}{sum(s.compile_nanoseconds for s in stats) / 1e6:>8.0f} ms",
            flush=True,
        )
    print()
    return passed
