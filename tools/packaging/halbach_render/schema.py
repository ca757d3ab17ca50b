"""A JSON Schema (draft 7) of a configuration file.

YAML types a scalar by its looks and Halbach does not, so a value may come as any type that its text can look like.
"""

import json
import re

from halbach_render import Table, sentence

BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def any_case(word: str) -> str:
    return "".join(f"[{letter.lower()}{letter.upper()}]" if letter.isalpha() else letter for letter in word)


def one_of(words: list[str]) -> Table:
    """The enum is what editors offer."""
    choices: list[Table] = [{"enum": words}, {"type": "string", "pattern": f"^({'|'.join(map(any_case, words))})$"}]
    if booleans := {BOOLEANS[word] for word in words if word in BOOLEANS}:
        choices.append({"enum": sorted(booleans), "doNotSuggest": True})
    return {"anyOf": choices}


def scalar(key: Table) -> Table:
    if key.get("kind") == "boolean":
        return {"type": ["boolean", "string"], "pattern": one_of(list(BOOLEANS))["anyOf"][1]["pattern"]}
    if "words" in key:
        return one_of(key["words"])
    if "pattern" not in key:
        return {"type": ["string", "number", "boolean"]}
    text = {"type": "string", "pattern": f"^({key['pattern']})$"}
    if re.fullmatch(key["pattern"], "10") and key["most"]:
        return {**text, "type": ["integer", "string"], "minimum": key["least"], "maximum": key["most"]}
    if any(re.fullmatch(key["pattern"], digits) for digits in ("10", "1" * 32)):
        return {**text, "type": ["number", "string"]}
    if re.fullmatch(key["pattern"], "0"):
        return {**text, "type": ["number", "string"], "minimum": 0, "maximum": 0}
    return {"anyOf": [text, {"const": False}]} if re.fullmatch(key["pattern"], "off") else text


def either(kind: str, then: Table, otherwise: Table) -> Table:
    """Unlike anyOf, this lets a validator say what is wrong inside."""
    return {"if": {"type": kind}, "then": then, "else": otherwise}


def mapping(keys: list[Table]) -> Table:
    required = [key["name"] for key in keys if "example" in key]
    return {"type": "object" if required else ["object", "null"], "required": required, "additionalProperties": False,
            "properties": {key["name"]: value(key) for key in keys}}


def value(key: Table) -> Table:
    schema = mapping(key["section"]) if "section" in key else scalar(key)
    if key.get("kind") == "by name":
        schema = {"type": "object", "additionalProperties": schema}
    if key.get("kind") == "or first key":
        schema = either("object", schema, scalar(key["section"][0]))
    if "section" in key and "pattern" in key:
        schema = either("string", scalar(key), schema)
    if key.get("kind") == "names by name":
        schema = {"type": ["object", "null"], "additionalProperties": schema}
    if key.get("kind") == "or off":
        schema = {"anyOf": [schema, one_of(["off", "false", "no"])]}
    if key.get("kind") == "or switch":
        schema = either("object", schema, either("null", {}, one_of(list(BOOLEANS))))
    if key["several"]:
        least = int("example" in key)
        schema = either("array", {"items": schema, "minItems": least}, schema if least else either("null", {}, schema))
    if preset := key.get("preset"):
        schema["default"] = json.loads(preset) if re.fullmatch(r"\d+|true|false", preset) else preset
    restart = " Changing it needs a restart." if key["needs_restart"] else ""
    return {"description": sentence(key["help"]) + restart, **schema}


def document(program: Table) -> str:
    schema: Table = {"$schema": "http://json-schema.org/draft-07/schema#",
                     "title": f"The configuration of {program['name']} {program['version']}",
                     **mapping(program["configuration"])}
    if "hash_key" in schema["properties"]:
        schema["oneOf"] = [{"required": ["hash_key"]}, {"required": ["hash_key_file"]}]
        schema["if"] = {"required": ["node"], "properties": {"node": {"type": "object", "required": ["etcd"]}}}
        schema["else"] = {"required": ["services"]}
    return json.dumps(schema, indent=1) + "\n"
