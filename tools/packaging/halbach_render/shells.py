"""Completion scripts. What an operand or an option's value can be follows from what the usage line calls it."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from halbach_render import Table

FILES = {"FILE", "PATH", "CAPTURE", "NEW", "OLD"}


def kinds(program: Table, name: str, option: str = "") -> list[str]:
    """Words, or FILE, DEVICE, SERVICES or BACKENDS."""
    if option in ("device", "service"):
        return ["DEVICE" if option == "device" else "SERVICES"]
    found = []
    for choice in name.strip("[].").split("|"):
        if choice in FILES:
            found.append("FILE")
        elif choice == "SERVICE":
            found.append("SERVICES")
        elif choice == "NAME" and not option:
            found.append("BACKENDS")
        else:
            found += program["words"].get(choice, [choice] if re.fullmatch("[a-z][a-z0-9_-]*", choice) else [])
    return found


def spellings(option: Table) -> list[str]:
    return [f"--{option['name']}", *(f"-{letter}" for letter in option["letter"])]


def fill(file: str, program: Table, **parts: str) -> str:
    template, names = (Path(__file__).with_name(name).read_text() for name in (file, "names.sh.in"))
    parts = {"names": names, **parts, "function": "_" + program["name"].replace("-", "_"), "program": program["name"]}
    for name, part in parts.items():
        template = template.replace(f"@{name}@", part)
    return template


def bash_case(program: Table, command: Table) -> str:
    options, usage = command["options"], command.get("operands", "")
    values = [f"[{spelling}]={shlex.quote(' '.join(kinds(program, option['value'], option['name'])))}"
              for option in options if "value" in option for spelling in spellings(option)]
    operands = [" ".join(kinds(program, name)) for name in usage.split()] + ["..."] * usage.endswith("...")
    return (f"\t{command['name']})\n\t\toptions='{' '.join(spellings(option)[0] for option in options)}'\n"
            f"\t\tvalues=({' '.join(values)})\n\t\toperands=({shlex.join(operands)})\n\t\t;;")


def bash(program: Table) -> str:
    return fill("bash.in", program, commands=" ".join(command["name"] for command in program["commands"]),
                cases="\n".join(bash_case(program, command) for command in program["commands"]))


def zsh_value(program: Table, name: str, option: str = "") -> str:
    found = kinds(program, name, option)
    actions = {"FILE": "_files", "DEVICE": "_net_interfaces", "SERVICES": "@function@_services",
               "BACKENDS": "@function@_offer backends"}
    action = next((actions[kind] for kind in found if kind in actions), f"({' '.join(found)})" if found else " ")
    return ":" + name.strip("[].").replace(":", r"\:") + f":{' ' * action.endswith('backends')}{action}"


def zsh_specifications(program: Table, command: Table) -> Iterator[str]:
    for option in command["options"]:
        meaning = re.sub(r"[\[\]:\\]", r"\\\g<0>", option["help"])
        again = "*" if option["repeats"] else f"({' '.join(spellings(option))})"
        value = zsh_value(program, option["value"], option["name"]) if "value" in option else ""
        for spelling, joint in zip(spellings(option), "=+"):
            yield f"{again}{spelling}{joint * bool(value)}[{meaning}]{value}"
    for name in command.get("operands", "").split():
        yield "*" * name.endswith("...") + zsh_value(program, name)


def zsh(program: Table) -> str:
    commands = [f"\t\t{shlex.quote(command['name'] + ':' + command['summary'])}" for command in program["commands"]]
    cases = [f"\t{command['name']}) _arguments -s -S : \\\n\t\t"
             + " \\\n\t\t".join(map(shlex.quote, zsh_specifications(program, command))) + " ;;"
             for command in program["commands"]]
    return fill("zsh.in", program, commands="\n".join(commands), cases="\n".join(cases))
