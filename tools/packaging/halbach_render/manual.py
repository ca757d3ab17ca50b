"""Man pages: one of a program's commands, and one of its configuration's keys."""

import itertools
import re
from collections.abc import Iterator

from halbach_render import Table, sentence

ABOUT = {
    "halbach": r""".SH NAME
halbach, halbach-control, halbach-dataplane \- layer-4 load balancer with direct server return
.SH SYNOPSIS
\fBhalbach\fR \fICOMMAND\fR [\fIOPTION\fR]...
.SH DESCRIPTION
Halbach spreads connections over backends by consistent hashing, and tunnels each packet to its backend, which answers
the client directly.
.PP
With \fB\-c\fR \fIFILE\fR a command works from that file, with nothing running. Without, it asks the balancer that
\fBhalbach run\fR has started. That consists of \fBhalbach\-control\fR and \fBhalbach\-dataplane\fR, which are not
started by hand.""",
    "halbach-backend": r""".SH NAME
halbach-backend \- make this machine a backend of the Halbach load balancer
.SH SYNOPSIS
\fBhalbach\-backend\fR \fICOMMAND\fR [\fIOPTION\fR]...
.SH DESCRIPTION
It has the kernel unwrap what the balancers send, own the service addresses, and keep quiet about them on the network.
It needs root and Linux 6.1 or later.""",
}
ENVIRONMENT = r""".SH ENVIRONMENT
.TP
.B HALBACH_SOCKET
The running balancer's socket, if \fB\-\-socket\fR names none.
.TP
.B HALBACH_ISA
\fBbaseline\fR or \fBavx2\fR: the most that the packet path may use of the CPU's instructions."""
PAGES = {"halbach": 8, "halbach.yaml": 5, "halbach-backend": 8, "halbach-backend.yaml": 5}
RULES = """One YAML file. Keys and keywords are read in any letter case. An unknown or repeated key is an error.
A duration is written as 500ms, 30s or 1h30m. Put an IPv6 address in quotes where it stands in a [...] list."""


def text(words: str) -> str:
    """Roff would make typography of hyphens and quotes, which then could not be pasted into a shell."""
    for plain, escaped in ("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"), ("`", r"\(ga"), ("~", r"\(ti"), ("^", r"\(ha"):
        words = words.replace(plain, escaped)
    return re.sub(r"(?m)^\.", r"\\&.", words)


def bold(words: str) -> str:
    return rf"\fB{text(words)}\fR"


def entry(term: str, meaning: str) -> str:
    return f".TP\n{term}\n{text(meaning)}"


def paragraphs(details: str) -> Iterator[str]:
    """Indented lines are a table: a term, two spaces or more, and its meaning."""
    for paragraph in details.strip("\n").split("\n\n"):
        for indented, lines in itertools.groupby(paragraph.split("\n"), lambda line: line.startswith("  ")):
            if not indented:
                yield ".PP\n" + text("\n".join(lines))
                continue
            for term, _, meaning in (line.strip().partition("  ") for line in lines):
                yield entry(bold(term), meaning.strip()) if meaning else f".IP\n{text(term)}"


def describe_command(program: Table, command: Table) -> Iterator[str]:
    yield f'.SS "{text(command["name"])}"'
    yield rf"{bold(program['name'] + ' ' + command['name'])} [\fIOPTION\fR]... " + \
        re.sub(r"[A-Z]+", r"\\fI\g<0>\\fR", text(command.get("operands", "")))
    yield ".PP\n" + text(sentence(command["summary"]))
    if "details" in command:
        yield from paragraphs(command["details"])
    for option in command["options"][:-1]:
        names = [bold(f"-{option['letter']}")] * bool(option["letter"]) + [bold(f"--{option['name']}")]
        value = rf" \fI{text(option['value'])}\fR" if "value" in option else ""
        yield entry(", ".join(names) + value, sentence(option["help"]) + " May be repeated." * option["repeats"])
    yield ".PP\nExamples:\n.RS 2"
    yield from (f".HP 2\n{text(line)}" for line in command["examples"].splitlines())
    yield ".RE"


def page(program: Table, name: str, parts: list[str]) -> str:
    others = ",\n".join(f".BR {text(other)} ({section})" for other, section in PAGES.items() if other != name)
    return "\n".join([f'.TH {name.upper()} {PAGES[name]} "" "Halbach {program["version"]}" "Halbach Manual"', ".nh",
                      ".ad l", *parts, ".SH SEE ALSO", others, ".PP",
                      r"The whole manual is in \fIshare/doc/halbach\fR under the prefix of the installation.", ""])


def commands_page(program: Table) -> str:
    parts = [ABOUT[program["name"]], ".PP",
             rf"Every command takes {bold('-h')} or {bold('--help')}. {bold('--version')} gives the version.",
             ".SH COMMANDS"]
    for command in program["commands"]:
        parts += describe_command(program, command)
    if "drops" in program:
        parts += [".SH REASONS FOR A DROP",
                  *(entry(bold(name), sentence(meaning)) for name, meaning in program["drops"].items()), ENVIRONMENT]
    return page(program, program["name"], [*parts, ".SH EXIT STATUS\n0 done, 1 refused or failed, 2 wrong usage."])


def facts(key: Table) -> Iterator[str]:
    yield sentence(key["help"])
    if "words" in key:
        yield f"One of {', '.join(key['words'])}."
    if key.get("kind") == "number":
        yield f"From {key['least']} to {key['most']}."
    if key["several"]:
        yield "One, or a list."
    if key.get("kind") == "or first key":
        yield f"Each is a mapping, or just its {key['section'][0]['name']}."
    if key.get("preset"):
        yield f"Default: {key['preset']}."
    if "example" in key:
        yield f"Required, as in {key['example']}."
    if key["needs_restart"]:
        yield "Changing it needs a restart."


def describe_keys(keys: list[Table], path: str = "") -> Iterator[str]:
    yield f'.SS "{text(f"Under {path}" if path else "At the top")}"'
    yield from (entry(bold(key["name"]), " ".join(facts(key))) for key in keys)
    for key in keys:
        if "section" in key:
            yield from describe_keys(key["section"], f"{path}.{key['name']}".lstrip(".")
                                     + ".NAME" * (key.get("kind") == "by name"))


def keys_page(program: Table) -> str:
    name = program["name"]
    schema = rf"For editors, \fIshare/halbach/{text(name)}.schema.json\fR under the prefix is a JSON Schema of it."
    return page(program, f"{name}.yaml", [".SH NAME", rf"{name}.yaml \- configuration file of {text(name)}",
                                          ".SH DESCRIPTION", text(RULES), ".PP", schema, ".SH KEYS",
                                          *describe_keys(program["configuration"])])
