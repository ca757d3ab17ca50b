"""Long-lived connections through a fleet that changes: real BGP and ECMP, and the services in etcd.

The fleet has two services with the same backends. The one on port 80 has no second chance, to show what would break.
"""

import contextlib
import socket

import pytest

from halbach_lab.hosts import wait_for
from halbach_lab.lab import as_yaml, bracketed, open_lab
from halbach_lab.network import Layout
from live import Balancer, Connections
from wrapper import counted
