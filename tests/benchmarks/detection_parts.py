"""What the detection and alert benchmarks share: their command line and the labelled series."""

import argparse
import importlib
import sys
from pathlib import Path

SHARED = Path(__file__).resolve().parents[3] / "shared"


def shared_tool(name):
    sys.dont_write_bytecode = True
    sys.path.append(str(SHARED / "tools"))
    return importlib.import_module(name)


def synthetic_set(seed, per_family):
    return {each["id"]: each for each in shared_tool("synthetic_series").generate(seed, per_family)}


def labelled_sets(seed):
    """Return each set of labelled series by its name, or none where ../shared is absent."""
    if not (SHARED / "detection").is_dir():
        print("NOT MEASURED: this part needs ../shared/detection, which is absent.")
        return {}
    read = shared_tool("score_detection").read_records
    return {
        "accelerator": read(SHARED / "detection" / "accelerator.jsonl"),
        "synthetic": synthetic_set(seed, 20),
    }


def run_parts(description, parts):
    """Call the parts that the command line names, or all, with its seed."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(by_name)}; default: all")
    parser.add_argument("--seed", type=int, default=100)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(by_name):
        parser.error(f"no part {', '.join(sorted(unknown))}")
    for name in arguments.parts or by_name:
        by_name[name](arguments.seed)
