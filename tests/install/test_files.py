"""What `meson install` puts under its prefix."""

import re
import subprocess

import pytest

from support.installation import PREFIX, PROGRAMS, TREE, schema_of


def output(*command):
    result = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL,
                            env={"PATH": f"{PREFIX}/bin:/usr/bin:/bin", "LC_ALL": "C.UTF-8", "MANWIDTH": "200"})
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def test_everything_is_there():
    expected = [f"share/doc/halbach/docs/{page.name}" for page in TREE.glob("docs/*.md")]
    expected += [f"share/doc/halbach/examples/{example.name}" for example in TREE.glob("tools/examples/*.yaml")]
    for name in PROGRAMS:
        expected += [f"bin/{name}", f"lib/systemd/system/{name}.service", f"share/man/man8/{name}.8",
                     f"share/man/man5/{name}.yaml.5", f"share/bash-completion/completions/{name}.bash",
                     f"share/zsh/site-functions/_{name}", f"share/halbach/{name}.schema.json"]
    assert [name for name in expected if not (PREFIX / name).is_file()] == []


def test_a_backend_needs_no_dpdk():
    assert "librte_" in output("ldd", PREFIX / "bin/halbach-dataplane")
    assert "librte_" not in output("ldd", PREFIX / "bin/halbach-backend")


def test_systemd_accepts_the_units():
    assert output("systemd-analyze", "verify", *(PREFIX / f"lib/systemd/system/{name}.service"
                                                 for name in PROGRAMS)) == ""


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_man_page_has_every_command_option_and_example_of_the_help(program):
    page = output("man", "--warnings", "8", program)
    commands = re.findall(r"(?m)^  (\S+)", output(program, "--help"))
    assert len(commands) >= 3
    for command in commands:
        described = " ".join(re.search(rf"(?ms)^   {command}$(.*?)^ {{0,3}}\S", page)[1].split())
        options, examples = output(program, command, "--help").split("\nOptions:")[1].split("\nExamples:")
        for phrase in *re.findall(r"(?m)^ .{5}(--(?!help)\S+)", options), *examples.splitlines():
            assert " ".join(phrase.split()) in described


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_man_page_of_the_file_has_every_key(program):
    def keys(schema):
        if isinstance(schema, dict):
            yield from schema.get("properties", ())
            for inner in schema.values():
                yield from keys(inner)

    terms = set(re.findall(r"(?m)^ {7}(\S+)", output("man", "--warnings", "5", f"{program}.yaml")))
    assert len(terms) >= 5 and set(keys(schema_of(program))) <= terms
