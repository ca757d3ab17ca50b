"""Every example configuration, and every YAML block of the manual, passes `halbach check` and the schema."""

import jsonschema
import pytest
import yaml

from support.captures import spread
from support.configuration import CLIENT, HASH_KEY, SERVICE, as_people_save
from support.installation import TREE, code_blocks, schema_of
from support.packets import SYN, Flow

PAGES = [TREE / "README.md", *sorted(TREE.glob("docs/*.md"))]
EXAMPLES = {f"{page.name}:{number}": block
            for page in PAGES for number, block in enumerate(code_blocks(page, "yaml"), 1)}
EXAMPLES |= {path.name: path.read_text() for path in sorted(TREE.glob("tools/examples/*.yaml"))}
SCHEMA = schema_of("halbach")
# Of other programs' files.
FOREIGN_KEYS = {"scrape_configs", "rule_files", "groups"}


def made_whole(part):
    """A block may show only the keys of a service, or leave out what it is not about."""
    if not set(part) & set(SCHEMA["properties"]):
        part = {"services": {"web": {"listen": "any://203.0.113.10", **part}}}
    needed = {} if "etcd" in (part.get("node") or {}) else {"services": {}}
    return {**needed, **({} if "hash_key_file" in part else {"hash_key": HASH_KEY}), **part}


@pytest.mark.parametrize("name", [name for name in EXAMPLES if not set(yaml.safe_load(EXAMPLES[name])) & FOREIGN_KEYS])
def test_example(halbach, name):
    part = yaml.safe_load(EXAMPLES[name])
    if "device" in part:
        jsonschema.validate(part, schema_of("halbach-backend"))
        return
    whole = made_whole(part)
    jsonschema.Draft7Validator(SCHEMA).validate(whole)
    halbach.run("check", "-c", halbach.write_configuration(EXAMPLES[name] if whole == part else whole))


def test_the_starter_suits_the_schema(halbach):
    jsonschema.Draft7Validator(SCHEMA).validate(yaml.safe_load(halbach.run("init").stdout))


@pytest.mark.parametrize("name", ["init", *(name for name in EXAMPLES if name.endswith(".yaml"))])
def test_an_example_forwards_the_same_however_it_is_saved(halbach, name):
    text = EXAMPLES.get(name) or halbach.run("init").stdout
    targets = [("tcp", SERVICE[4], 80), ("tcp", SERVICE[6], 443), ("udp", "203.0.113.20", 10000)]
    capture = halbach.write_capture(spread([
        Flow(protocol, CLIENT[6 if ":" in address else 4], 1024 + number, address, port).frame(SYN)
        for protocol, address, port in targets for number in range(50)]))

    def outcome(content):
        (path := halbach.new_path(".yaml")).write_bytes(content)
        output = halbach.new_path(".pcap")
        return halbach.json("replay", "-c", path, capture, "-o", output), output.read_bytes()

    expected = outcome(text.encode())
    assert expected[0]["forwarded"] >= 50
    for form, content in as_people_save(text).items():
        assert outcome(content) == expected, form
