"""Every benchmark in turn, as Markdown: `python -m scripts.benchmarks`."""

import subprocess
import sys
import time

TOPICS = [
    "bargaining",
    "tables",
    "jpsro",
    "searched",
    "algorithms",
    "best",
    "best_in_trees",
    "best_in_bargaining",
    "solvers",
    "roles",
    "simulators",
    "learning",
    "cores",
    "environments",
    "interfaces",
    "features",
    "explain",
    "report",
    "files",
]

if __name__ == "__main__":
    failed = []
    for topic in TOPICS:
        print(f"\n## {topic.capitalize()}", flush=True)
        start = time.perf_counter()
        if subprocess.call([sys.executable, "-m", f"scripts.benchmarks.{topic}"]):
            failed.append(topic)
        print(f"\nThis topic took {time.perf_counter() - start:.0f} s.", flush=True)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
