"""Whether a program has a file open for writing. Only Linux can tell, and not everywhere."""

import signal
import sys
import tempfile
from pathlib import Path

#: For each device, whether it grants leases at all. NFSv4 and SMB refuse every one.
_grants: dict[int, bool] = {}


def is_being_written(path: Path) -> bool:
    if not _is_refused(path):
        return False
    if (device := path.stat().st_dev) not in _grants:
        _grants[device] = _grants_leases(path.parent)
    return _grants[device]


def _grants_leases(folder: Path) -> bool:
    try:
        with tempfile.TemporaryDirectory(prefix=".noneof-", dir=folder) as own:
            (probe := Path(own, "probe")).touch()
            return not _is_refused(probe)
    except OSError:
        return False


def _is_refused(path: Path) -> bool:
    """Linux refuses a read lease on a file that is open for writing."""
    if sys.platform != "linux":
        return False
    import fcntl

    try:
        with path.open("rb") as file:
            # A writer who comes now would otherwise end this process with SIGIO.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    return False
