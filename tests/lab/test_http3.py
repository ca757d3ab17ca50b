"""ngtcp2's HTTP/3 client and server, with a NAT between them that forgets its ports."""

import contextlib
import random
import select
import socket
import time

import pytest

from halbach_lab.hosts import PATIENCE_SECONDS, run
from halbach_lab.lab import bracketed
from live import Balancer

ID_LENGTH = 18  # of ngtcp2's server
CONTENT = random.Random(1).randbytes(2_000_000)
REBINDINGS = 3


def start_servers(lab, version, folder):
    (folder / "file").write_bytes(CONTENT)
    key, certificate = folder / "key", folder / "certificate"
    run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=lab", "-keyout", key,
        "-out", certificate)
    for backend in lab.backends:
        backend.run("halbach-backend", "up", *lab.backend_options())
        server = backend.start("gtlsserver", "--quiet", "--htdocs", folder, lab.service[version], 443, key, certificate)
        server.wait_until(lambda: backend.run("ss", "-Hlun").stdout, "gtlsserver to listen")


def outside_sockets(balancer, version, cleanup):
    """For the NAT. The table sends each to another backend than the first."""
    lab, first, others = balancer.lab, {}, []
    while len(others) < REBINDINGS:
        outside = cleanup(lab.client.connect(lab.service[version], 443, socket.SOCK_DGRAM))
        ends = (f"{bracketed(address)}:{port}" for address, port, *_ in (outside.getsockname(), outside.getpeername()))
        backend = balancer.json("lookup", "udp", *ends)["backend"]
        if not first:
            first[backend] = outside
        elif backend not in first:
            others.append(outside)
    return [*first.values(), *others]


def translate(client, inside, outsides):
    """Carries datagrams until the client ends, through another outside socket for each share of the download."""
    deadline, downloaded = time.monotonic() + PATIENCE_SECONDS, 0
    while client.poll() is None:
        assert time.monotonic() < deadline
        outside = outsides[min(downloaded * len(outsides) // len(CONTENT), len(outsides) - 1)]
        for ready in select.select([inside, outside], [], [], 0.05)[0]:
            # The client probes for the path's MTU, and is told.
            with contextlib.suppress(OSError):
                data, sender = ready.recvfrom(65535)
                if ready is inside:
                    peer = sender
                    outside.send(data)
                else:
                    downloaded += inside.sendto(data, peer)


@pytest.mark.parametrize("version", [4, 6])
def test_a_download_survives_nat_rebinding(make_lab, cleanup, cores, tmp_path, version):
    lab = make_lab(queues=2)
    start_servers(lab, version, tmp_path)
    balancer = Balancer(lab, quic={"id_length": ID_LENGTH}).start(cores=cores)
    outsides = outside_sockets(balancer, version, cleanup)
    with lab.client.entered():
        inside = cleanup(socket.socket(socket.AF_INET, socket.SOCK_DGRAM))
    inside.bind(("127.0.0.1", 0))
    client = lab.client.start("gtlsclient", "--quiet", "--exit-on-all-streams-close", "--download", lab.client.folder,
                              *inside.getsockname(), "https://lab/file")
    translate(client, inside, outsides)
    assert (lab.client.folder / "file").read_bytes() == CONTENT
    assert sum(backend["packets"] > 0 for backend in balancer.json("backends")["web"].values()) == 1
