"""Verify correctly trained models, with and without the settings that they do not record, and list each `wrong`.

python benchmarks/verdict_sweep.py [COUNT [FIRST_SEED]] [--formulations]
"""

import argparse
import subprocess
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import svmbench as sb
from svmbench.model.verdicts import Verdict

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from helpers.formulation_models import PARAMETERS, draw_formulation_model
from helpers.trained_models import KINDS, draw_model


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=400)
    parser.add_argument("first_seed", type=int, nargs="?", default=0)
    parser.add_argument("--formulations", action="store_true", help="draw the formulations other than C-SVC")
    arguments = parser.parse_args()
    draw, kinds = draw_model, KINDS
    if arguments.formulations:
        draw, kinds = draw_formulation_model, [kind if isinstance(kind, str) else f"-s {kind}" for kind in PARAMETERS]
    counts = Counter()
    for seed in range(arguments.first_seed, arguments.first_seed + arguments.count):
        with TemporaryDirectory() as directory:
            try:
                trained = draw(seed, directory)
            except subprocess.CalledProcessError, ValueError:  # an infeasible nu, or a model that is not finite
                counts[kinds[seed % len(kinds)], "training", "failed"] += 1
                continue
            settings_by_variant = {"all settings": trained.settings}
            if isinstance(trained.model, Path):
                settings_by_variant["no settings"] = {}
            if "class_weight" in trained.settings:
                settings_by_variant["only C"] = {"C": trained.settings["C"]}
            for variant, settings in settings_by_variant.items():
                try:
                    result = sb.verify(trained.model, trained.X, trained.y, **settings)
                    verdict, message = result.verdict, f"{result.message} (KKT violation {result.kkt_violation:.2g})"
                except sb.SvmbenchError as error:
                    verdict, message = "rejected", str(error)
                counts[kinds[seed % len(kinds)], variant, verdict] += 1
                if verdict == Verdict.WRONG or (
                    verdict in ("rejected", Verdict.UNDECIDED) and variant == "all settings"
                ):
                    print(f"seed {seed}, {variant}: {trained.description}\n  {verdict}: {message}", flush=True)
    for key, count in sorted(counts.items()):
        print(*key, count, sep="\t")


if __name__ == "__main__":
    main()
