"""Reads a balancer's node.metrics, from inside its namespace."""

from __future__ import annotations

import http.client
import re

from halbach_lab.hosts import Host

PORT = 9641
METRICS = f"127.0.0.1:{PORT}"
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


def fetch(host: Host, path: str, method: str = "GET") -> tuple[int, str]:
    connection = http.client.HTTPConnection(METRICS)
    with host.connect("127.0.0.1", PORT) as connection.sock:
        connection.request(method, path)
        response = connection.getresponse()
        return response.status, response.read().decode()


class Scrape:
    def __init__(self, host: Host) -> None:
        status, self.text = fetch(host, "/metrics")
        assert status == 200, self.text
        self.families = set(re.findall(r"^# TYPE (\w+)", self.text, re.MULTILINE))
        self.samples = [(name, {key: re.sub(r"\\(.)", r"\1", text) for key, text in LABEL.findall(labels)}, value)
                        for name, labels, value in re.findall(r"^halbach_(\w+)(.*) (\S+)$", self.text, re.MULTILINE)]

    def by(self, label: str, name: str, **wanted: str) -> dict[str, float]:
        return {labels.get(label, ""): float(value) for found, labels, value in self.samples
                if found == name and wanted.items() <= labels.items()}

    def value(self, name: str, **wanted: str) -> float:
        (value,) = (value for found, labels, value in self.samples
                    if found == name and wanted.items() <= labels.items())
        return float(value)
