"""The probe that names the servers which a command asks for. The sandbox is what refuses them."""

from __future__ import annotations

import sys
from typing import Any

from ..protocol.commands import Service, WatchServices
from . import spool

_LOOPBACK = ("localhost", "127.", "::1")
_PORTS = {
    1433: "SQL Server",
    3306: "MySQL",
    5432: "PostgreSQL",
    6379: "Redis",
    9200: "Elasticsearch",
    27017: "MongoDB",
}
# These connect from C, unseen, so only their errors tell.
_DRIVERS = {"psycopg": "PostgreSQL", "psycopg2": "PostgreSQL", "MySQLdb": "MySQL", "pyodbc": "ODBC"}

_named: set[str] = set()
_serves = False


def start(order: WatchServices) -> None:
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    global _serves
    if event == "sys.excepthook":
        note_error(arguments[2])
    elif event == "socket.bind":
        _serves = True
    elif event == "socket.getaddrinfo":
        # A lookup with no port only asks for a name, as of this machine.
        if arguments[0] and arguments[1]:
            _note_address(arguments[0], arguments[1])
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        _note_address(*arguments[1][:2])


def _note_address(host: object, port: Any) -> None:
    if port in _PORTS:
        _note(f"a {_PORTS[port]} server ({host}:{port})")
    elif not (_serves and str(host).startswith(_LOOPBACK)):
        _note(f"the network ({host}:{port})")


def note_error(error: BaseException | None) -> None:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        server = _DRIVERS.get(type(error).__module__.partition(".")[0])
        if server and type(error).__name__ == "OperationalError":
            _note(f"a {server} server")
        error = error.__cause__ or error.__context__


def _note(name: str) -> None:
    if name not in _named:
        _named.add(name)
        spool.report(Service(name))
