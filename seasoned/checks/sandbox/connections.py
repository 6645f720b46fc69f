"""Counts the connections that a command failed to make, from the counters of the sandbox's private network.

Output alone cannot tell a refused connection from a mock that raises the same error. The kernel can.
"""

import re
from itertools import pairwise

_MARK = "seasoned-network-counter "
# Shell code that follows a command. The network vanishes with the sandbox, so only its own shell can read it.
REPORT = (
    "for file in /proc/net/snmp /proc/net/snmp6; do while read -r row; do case $row in Ip:*|Tcp:*|Udp:*|*6OutNoRoutes*"
    f'|Udp6NoPorts*) echo "{_MARK}$row";; esac; done < $file; done 2>/dev/null'
)
_FAILURES = ("OutNoRoutes", "AttemptFails", "NoPorts")


def split_report(output: str) -> tuple[str, int | None]:
    """The output without the report, and the count of failed connections. None if there is no report."""
    rows = [row.split() for row in re.findall(rf"{_MARK}(.+)\n", output)]
    counters = [(row[0], row[1]) for row in rows if len(row) == 2]
    for names, values in pairwise(rows):  # a row of names comes before each row of numbers
        counters += zip(names, values, strict=False) if names[:1] == values[:1] else []
    counts = [int(value) for name, value in counters if name.endswith(_FAILURES) and value.isdecimal()]
    return re.sub(rf"{_MARK}.+\n", "", output), sum(counts) if counts else None
