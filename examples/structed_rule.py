"""A new trainer in a few lines: PA-II, whose step is softened where `pa` clips it.

    python structed_rule.py [FOLDER]

It trains the task of `structed_task.py`, on FOLDER's data if given, and then a built-in task.
"""

import runpy
from pathlib import Path

from sp2rl.learners.batch.base import BatchTrainer, Defaults
from sp2rl.learners.batch.trainee import Rule
from sp2rl.tasks import Tagging


class SoftRule(Rule):
    def update(self, model, rate, decay):
        hinge = max(model.against_gold(1.0) - model.margin(), 0.0)
        model.move(hinge / (model.squared_norm() + 1 / (2 * rate)))
        return hinge


class SoftPA(BatchTrainer):
    defaults = Defaults(rate=1.0)

    def rule(self, training, rng):
        return SoftRule()


if __name__ == "__main__":
    intervals = runpy.run_path(str(Path(__file__).with_name("structed_task.py")))
    train, test = intervals["load"]()
    model = SoftPA(intervals["Interval"]()).fit(*train)
    print(f"intervals: mean boundary error {abs(model.score(*test)):.2f}")

    task = Tagging()
    model = SoftPA(task).fit(*task.sample_data("train"))
    print(
        f"synthetic tagging: accuracy {model.evaluate(*task.sample_data('test'))['accuracy']:.3f}"
    )
