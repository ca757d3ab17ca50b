"""The completions complete, at the prompts of real shells."""

import shlex

import pytest

from support.installation import SHELLS, complete

COMPLETIONS = {
    "halbach repl": "halbach replay",
    "halbach help rollb": "halbach help rollback",
    "halbach apply --dry": "halbach apply --dry-run",
    "halbach apply --confirm 60s my": "halbach apply --confirm 60s 'my file.yaml'",
    "halbach check -c my": "halbach check -c 'my file.yaml'",
    "halbach check --config=my": "halbach check '--config=my file.yaml'",
    "halbach replay -c x --trace traf": "halbach replay -c x --trace traffic.pcap",
    "halbach backend dr": "halbach backend drain",
    "halbach serve of": "halbach serve off",
    "halbach lookup -c x sc": "halbach lookup -c x sctp",
    "halbach bench flows-1k realis": "halbach bench flows-1k realistic",
    "halbach-backend do": "halbach-backend down",
    "halbach-backend up --addr": "halbach-backend up --address",
    "halbach-backend up --mss au": "halbach-backend up --mss auto",
    # Nothing fits these, and no balancer runs.
    "halbach apply --confirm my": "halbach apply --confirm my",
    "halbach serve on of": "halbach serve on of",
    "halbach init --dry": "halbach init --dry",
    "halbach table my": "halbach table my",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_commands_options_words_and_files(halbach, shell):
    for name in "my file.yaml", "traffic.pcap":
        (halbach.folder / name).touch()
    words = complete(shell, list(COMPLETIONS), halbach.folder, {**halbach.environment, "HALBACH_SOCKET": "absent"})
    assert [[word.rstrip("=") for word in line] for line in words] == list(map(shlex.split, COMPLETIONS.values()))
