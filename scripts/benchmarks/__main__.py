"""Every benchmark in turn, as Markdown: `python -m scripts.benchmarks`."""

import subprocess
import sys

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
        if subprocess.call([sys.executable, "-m", f"scripts.benchmarks.{topic}"]):
            failed.append(topic)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)
