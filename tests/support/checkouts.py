"""Real git repositories, and files to put beside them."""

import os
import subprocess
from pathlib import Path


def write(path, text):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


class Repository:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(exist_ok=True)
        self.git("init", "-q", "-b", "main")

    def git(self, *arguments, **variables):
        who = ("-c", "user.name=test", "-c", "user.email=test@example.com")
        return subprocess.check_output(
            ["git", *who, *map(str, arguments)],
            cwd=self.folder,
            env={"PATH": os.environ["PATH"], **variables},
            text=True,
        ).strip()

    def commit(self, time):
        self.git("commit", "-q", "--allow-empty", "-m", time, GIT_COMMITTER_DATE=time)
        return self.git("rev-parse", "HEAD")
