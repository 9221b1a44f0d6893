"""`make bench`: run every `bench_*` module here, or those named in `ARGS`."""

import pkgutil
import subprocess
import sys
from pathlib import Path

found = pkgutil.iter_modules([str(Path(__file__).parent)])
names = [module.name.removeprefix("bench_") for module in found if module.name.startswith("bench_")]
if unknown := set(sys.argv[1:]) - set(names):
    sys.exit(f"No benchmark {', '.join(sorted(unknown))}. Choose from: {', '.join(names)}.")

failed = []
for name in sys.argv[1:] or names:
    print(f"\n== {name} ==", flush=True)
    if subprocess.run([sys.executable, "-m", f"{__package__}.bench_{name}"]).returncode:
        failed.append(name)
sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
