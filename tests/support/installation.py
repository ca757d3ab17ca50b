"""The source tree, the installation that is on PATH, and its shells' completions."""

from __future__ import annotations

import json
import os
import pty
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from support.command import PATIENCE_SECONDS

TREE = Path(__file__).parents[2]
PREFIX = Path(shutil.which("halbach") or "/missing/bin/halbach").resolve().parents[1]
PROGRAMS = "halbach", "halbach-backend"
SHELLS = {
    "bash": (["bash", "--norc", "-i"], "source /usr/share/bash-completion/bash_completion"),
    "zsh": (["zsh", "-f", "-i"],
            f"fpath=('{PREFIX}/share/zsh/site-functions' $fpath); autoload compinit; compinit -u -D; bindkey -e"),
}


def schema_of(program: str) -> Any:
    return json.loads((PREFIX / f"share/halbach/{program}.schema.json").read_text())


def code_blocks(page: Path, language: str) -> list[str]:
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```$", page.read_text())


def complete(shell: str, lines: Sequence[str], folder: Path, environment: Mapping[str, str]) -> list[list[str]]:
    """Types each line and a tab at a real shell's prompt, and returns the words that it would then have run."""
    command, setup = SHELLS[shell]
    record = folder / f".{shell}-words"
    # Ctrl-A goes to the start of the line.
    keys = "".join([f"{setup}; record() {{ printf '%s\\t' \"$@\"; echo; }} >>{record}\n",
                    *(f"{line}\t\x01record \n" for line in lines), "exit\n"])
    master, terminal = pty.openpty()
    with subprocess.Popen(["setsid", "--ctty", "timeout", "--foreground", "-sKILL", str(PATIENCE_SECONDS), *command],
                          stdin=terminal, stdout=terminal, stderr=terminal, cwd=folder,
                          env={**environment, "TERM": "xterm", "HOME": str(folder), "INPUTRC": "/dev/null",
                               "XDG_DATA_DIRS": str(PREFIX / "share")}), open(master, "r+b", 0) as keyboard:
        os.close(terminal)
        for line in keys.splitlines(keepends=True):
            screen = b""
            # Both shells switch bracketed paste on when their line editor starts to read.
            while b"\x1b[?2004h" not in screen:
                screen += keyboard.read(4096)
            keyboard.write(line.encode())
    return [line.split("\t")[:-1] for line in record.read_text().splitlines()]
