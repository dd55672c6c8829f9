"""One row of the results: samples beside a baseline's, and whether they meet the target."""

import random
import statistics
from dataclasses import dataclass

# How each kind of target turns the two medians into a figure, shows it, and bounds it.
KINDS = {
    "percent": (lambda ours, base: 100 * (ours / base - 1), "{:+.2f}%", "at most"),
    "difference": (lambda ours, base: ours - base, "{:+.3g} {unit}", "at most"),
    "speedup": (lambda ours, base: base / ours, "{:.2f}× as fast", "at least"),
}
HEADER = """\
| Work | warpspy | Baseline | Result | Target | Met |
| --- | --- | --- | --- | --- | --- |"""
LEGEND = "Each cell is a median, then the quartiles and the number of samples."


@dataclass
class Comparison:
    work: str
    unit: str
    ours: list
    baseline_name: str
    baseline: list
    kind: str
    target: float | None = None
    scatter = ""

    @property
    def result(self):
        return KINDS[self.kind][0](statistics.median(self.ours), statistics.median(self.baseline))

    @property
    def met(self):
        if self.target is None:
            return None
        at_most = KINDS[self.kind][2] == "at most"
        return self.result <= self.target if at_most else self.result >= self.target

    def spread(self, samples):
        if len(samples) == 1:
            return f"{samples[0]:.4g} {self.unit} (n=1)"
        low, median, high = statistics.quantiles(samples, method="inclusive")
        return f"{median:.4g} {self.unit} ({low:.4g}–{high:.4g}, n={len(samples)})"

    def markdown(self):
        _, form, bound = KINDS[self.kind]
        target = "" if self.met is None else f"{bound} {form.format(self.target, unit=self.unit)}"
        cells = [
            self.work,
            self.spread(self.ours),
            f"{self.baseline_name}: {self.spread(self.baseline)}",
            form.format(self.result, unit=self.unit) + self.scatter,
            target,
            {None: "", True: "yes", False: "no"}[self.met],
        ]
        return f"| {' | '.join(cells)} |"

    def json(self):
        return vars(self) | {"result": self.result, "met": self.met}


class Resampled(Comparison):
    """Beside the result is its 90% interval, from drawing both sides' samples again."""

    DRAWS = 2000

    def __init__(self, work, unit, ours, baseline_name, baseline, target):
        super().__init__(work, unit, ours, baseline_name, baseline, "percent", target)
        drawer = random.Random(1)

        def draw(samples):
            return statistics.median(drawer.choices(samples, k=len(samples)))

        costs = [KINDS["percent"][0](draw(ours), draw(baseline)) for _ in range(self.DRAWS)]
        low, *_, high = statistics.quantiles(costs, n=20)
        self.scatter = f" (90% interval {low:+.2f} to {high:+.2f})"
