"""Run a vendor's own program, within the same bounds as a request."""

import os
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from tempfile import TemporaryFile

from lens_exporter.sources.vendors.client import SIZE_LIMIT, TOO_LARGE
from lens_exporter.sources.vendors.readings import Status, VendorError
from lens_exporter.sources.vendors.reply import bad_reply

# On Windows, a program that a service starts would flash a console window.
_NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)


def output_of(command: Sequence[str], deadline: float) -> bytes:
    """Runs the program for its output. Its exit status is ignored, as it may crash after a good answer."""
    # Output goes to a file, as a pipe would stay open while any child of the program lives.
    with TemporaryFile() as output:
        try:
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=subprocess.DEVNULL, creationflags=_NO_WINDOW
            )
        except OSError as error:
            raise VendorError(Status.UNREACHABLE, f"the program cannot be started: {error.strerror}") from None
        end = time.monotonic() + deadline
        try:
            while process.poll() is None and os.fstat(output.fileno()).st_size <= SIZE_LIMIT:
                if time.monotonic() > end:
                    raise VendorError(Status.UNREACHABLE, f"the program did not finish within {deadline:g} s")
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.02)
        finally:
            process.kill()
            process.wait()
        output.seek(0)
        if len(content := output.read(SIZE_LIMIT + 1)) > SIZE_LIMIT:
            raise bad_reply(TOO_LARGE)
        return content
