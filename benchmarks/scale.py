"""Peak memory and time of streaming the standard workload from Parquet, at 3 and 30 million rows.

Each job runs in a process of its own. The full size needs about 20 GB in the temporary folder.
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow.parquet

from benchmarks import workload
from benchmarks.harness import duration, rows, wanted

LIMIT = 1.5e9
_PART = 250_000
# The peak that `wait` reports starts from the parent's, so each job reads its own.
_PRELUDE = """
import atexit, re, sys
import prepline as pp
from benchmarks import workload
table, prep, out = sys.argv[1:]
atexit.register(lambda: print(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]))
"""
_JOBS = {
    "fit": "workload.recipe().fit(table).save(prep)",
    "fit and adjust to a file": "pp.write_table(workload.recipe().fit_adjust(table)[1], out)",
    "apply to a lazy frame": "import polars; pp.load(prep).apply(polars.scan_parquet(table)).sink_parquet(out)",
    "prepline apply": "from prepline.cli.main import main; sys.argv[1:] = ['apply', prep, table, '-o', out]; main()",
}


def write_workload(path: Path, height: int) -> None:
    with pyarrow.parquet.ParquetWriter(path, workload.table(1).to_arrow().schema) as writer:
        for start in range(0, height, _PART):
            writer.write_table(workload.table(min(_PART, height - start), seed=start).to_arrow())


def measure(code: str, files: list[Path]) -> tuple[float, int]:
    """Seconds, and peak bytes."""
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-c", _PRELUDE + code, *files], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return time.perf_counter() - start, int(done.stdout) * 1024


def main() -> None:
    print("| Job | Rows | Time | For a million rows | Peak memory | Goal |\n" + "| --- " * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        files = table, prep, out = [Path(folder, name) for name in ("in.parquet", "it.prep", "out.parquet")]
        workload.recipe().fit(workload.table(50_000)).save(prep)
        for height in map(rows, (3_000_000, 30_000_000)):
            write_workload(table, height)
            for job in filter(wanted, _JOBS):
                seconds, peak = measure(_JOBS[job], files)
                if job != "fit":
                    assert pyarrow.parquet.read_metadata(out).num_rows == height
                    out.unlink()
                print(
                    f"| {job} | {height:,} | {duration(seconds)} | {duration(seconds / height * 1e6)} "
                    f"| {peak / 1e9:.2f} GB | {LIMIT / 1e9} GB{', short' * (peak > LIMIT)} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
