"""Completion scripts. What an operand or an option's value can be follows from what the usage line calls it."""

import re
import shlex
from collections.abc import Iterator

from halbach_render import Table

FILES = {"FILE", "PATH", "CAPTURE", "NEW", "OLD"}

# For both shells. Names come from the running balancer, and are only ever quoted, never evaluated.
NAMES = r"""# @function@_names services|backends PROGRAM SOCKET [SERVICE]
@function@_names() {
	local depth=2
	[[ $1 == backends ]] && depth=4
	"$2" "$1" --json ${3:+"--socket=$3"} ${4:+--} ${4:+"$4"} 2>/dev/null |
		sed -n "s/^ \{$depth\}\"\(.*\)\": {\$/\1/p" | sed 's/\\\(.\)/\1/g'
}
"""

BASH = r"""# bash completion for @program@, generated from its tables of commands.

@names@
# @function@_offer KIND...: each is a word, or in capitals a kind of thing.
@function@_offer() {
	local kind name
	for kind; do
		case $kind in
		FILE) _filedir ;;
		DEVICE) _available_interfaces ;;
		SERVICES | BACKENDS)
			while IFS= read -r name; do
				printf -v name %q "$name"
				[[ $name == "$cur"* ]] && COMPREPLY+=("$name")
			done < <(@function@_names "${kind,,}" "${words[0]}" "$socket" "${service//\\/}")
			__ltrim_colon_completions "$cur"
			;;
		*) [[ $kind == "$cur"* ]] && COMPREPLY+=("$kind") ;;
		esac
	done
	return 0
}

@function@() {
	local cur prev words cword split options operands=() given=() socket service i
	local -A values=()
	_init_completion -s -n : || return

	if ((cword == 1)) || [[ $cword == 2 && $prev == help ]]; then
		@function@_offer @commands@ --help --version
		return
	fi
	case ${words[1]} in
@cases@
	*) return ;;
	esac
	for ((i = 2; i < cword; i++)); do
		case ${words[i]} in
		--socket) socket=${words[i + 1]} ;;&
		--socket=*) socket=${words[i]#*=} ;;&
		--all) given+=('') ;;
		-?*) [[ ${values[${words[i]}]+takes} ]] && ((i++)) ;;
		*) given+=("${words[i]}") ;;
		esac
	done
	if [[ $prev == -* && ${values[$prev]+takes} ]]; then
		@function@_offer ${values[$prev]}
	elif [[ $cur == -* ]] || ((!${#operands[@]})); then
		@function@_offer $options
	else
		i=${#given[@]}
		[[ ${operands[-1]} == ... ]] && ((i >= ${#operands[@]} - 1)) && i=-2
		[[ ${operands[i]-} == BACKENDS ]] && service=${given[-1]}
		@function@_offer ${operands[i]-}
	fi
}

complete -F @function@ @program@
"""

ZSH = r"""#compdef @program@
# zsh completion for @program@, generated from its tables of commands.

@names@
@function@_offer() {
	local -a names expl
	local service
	[[ $1 == backends ]] && ((! ${+opt_args[--all]})) && service=${(Q)line[-2]}
	names=(${(f)"$(@function@_names $1 $program "${(Q)opt_args[--socket]}" "$service")"})
	_wanted $1 expl $1 compadd -a names
}

@function@_services() {
	if ((${+opt_args[--all]})); then @function@_offer backends; else @function@_offer services; fi
}

@function@() {
	local program=$words[1] context state state_descr line
	local -A opt_args
	local -a commands=(
@commands@
	)

	if ((CURRENT == 2)) || [[ $CURRENT == 3 && $words[2] == help ]]; then
		[[ $PREFIX == -* ]] && compadd -- --help --version
		_describe command commands
		return
	fi
	shift words
	((CURRENT--))
	case $words[1] in
@cases@
	esac
}

@function@ "$@"
"""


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


def fill(template: str, program: Table, **parts: str) -> str:
    parts = {"names": NAMES, **parts, "function": "_" + program["name"].replace("-", "_"), "program": program["name"]}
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
    return fill(BASH, program, commands=" ".join(command["name"] for command in program["commands"]),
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
    return fill(ZSH, program, commands="\n".join(commands), cases="\n".join(cases))
