"""These tests run in the lab of tools/lab, each in one of its own."""

import contextlib
import subprocess

import pytest

from halbach_lab.lab import open_lab
from halbach_lab.network import Layout


@pytest.fixture(scope="session")
def root():
    if subprocess.run(["unshare", "--net", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("the lab needs root, to make network namespaces")


@pytest.fixture
def cleanup():
    """cleanup(thing) enters a context that lasts until the test ends."""
    with contextlib.ExitStack() as stack:
        yield stack.enter_context


@pytest.fixture
def make_lab(root, cleanup):
    """Takes the fields of a Layout. Nothing runs in the lab yet."""
    return lambda **layout: cleanup(open_lab(Layout(**layout)))
