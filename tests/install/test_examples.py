"""Every example configuration, and every YAML block of the manual, passes `halbach check` and the schema."""

import jsonschema
import pytest
import yaml

from support.configuration import HASH_KEY
from support.installation import TREE, code_blocks, schema_of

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
