"""The commands of the README and of the guide to a first connection, as they are written there."""

import os
import re
import shlex
import shutil
import signal
import subprocess

import pytest

from halbach_lab.hosts import PATIENCE_SECONDS
from support.installation import PREFIX, TREE, code_blocks

README, GUIDE = TREE / "README.md", TREE / "docs/lab.md"
# What these tests are already inside of. The copy of the tree below has the installation under test in its place.
BUILT_ALREADY = "install_packages() { :; }\ninstall_halbach() { export PATH=$prefix/bin:$PATH; }\n"


def commands(page):
    return [shlex.split(line, comments=True) for block in code_blocks(page, "sh") for line in block.splitlines()]


def shell(script, folder):
    return subprocess.run(["bash", "-ec", script], cwd=folder, check=True, stdout=subprocess.PIPE, text=True,
                          timeout=PATIENCE_SECONDS).stdout


@pytest.fixture
def tree(tmp_path):
    shutil.copytree(TREE / "tools", tmp_path / "tools", symlinks=True)
    with (tmp_path / "tools/setup.sh").open("a") as setup:
        setup.write(BUILT_ALREADY)
    (tmp_path / "build").mkdir()
    (tmp_path / "build/prefix").symlink_to(PREFIX)
    return tmp_path


def test_the_readme_has_no_command_that_is_not_run_here():
    """tools/test is what runs this."""
    assert {shlex.join(words) for words in commands(README)} <= {"tools/demo", "tools/test", "sudo tools/lab"}


def test_the_demo_and_what_it_says_to_try(tree):
    assert ["tools/demo"] in commands(README) and ["tools/demo"] in commands(GUIDE)
    advice = shell("tools/demo", tree).split("What to try next")[1]
    # The benchmark has its own test, and takes seconds.
    lines = [line for line in advice.splitlines() if line.startswith(("cd ", "halbach ")) and " bench" not in line]
    assert len(lines) >= 4 and "forwarded" in shell("\n".join(lines), tree)


def test_a_first_connection(root, tree):
    assert ["sudo", "tools/lab"] in commands(README) and ["sudo", "tools/lab"] in commands(GUIDE)
    with subprocess.Popen(["tools/lab"], cwd=tree, stdout=subprocess.PIPE, text=True) as lab:
        try:
            name = re.search(r"halbach-[0-9a-f]{6}", lab.stdout.readline())[0]
            printed = shell(code_blocks(GUIDE, "sh")[1].replace("halbach-1a2b3c", name), tree)
        finally:
            os.kill(lab.pid, signal.SIGINT)
            lab.communicate()
    assert re.match(r"backend-\d", printed) and "backend-3" in printed and "live as generation" in printed
    assert lab.returncode == 0
