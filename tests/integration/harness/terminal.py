"""A pseudo-terminal."""

import fcntl
import os
import pty
import select
import struct
import termios

from harness.servers import wait_until


class Terminal:
    """A process given `device` as stdin under `CONTROLLING` has it as its /dev/tty."""

    CONTROLLING = ("sh", "-c", 'exec "$@" <"$(tty)"', "sh")

    def __init__(self) -> None:
        self.screen, self.device = pty.openpty()
        self.received = b""

    def close(self) -> None:
        os.close(self.screen)
        os.close(self.device)

    def resize(self, columns: int) -> None:
        fcntl.ioctl(self.device, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))

    def read(self) -> str:
        """All that it has shown so far."""
        while select.select([self.screen], [], [], 0)[0]:
            self.received += os.read(self.screen, 4096)
        return self.received.decode(errors="replace")

    def expect(self, text: str) -> str:
        wait_until(lambda: text in self.read(), f"{text!r} on the terminal")
        return self.read()

    def type(self, keys: str) -> None:
        os.write(self.screen, keys.encode())

    @property
    def echoes(self) -> bool:
        return bool(termios.tcgetattr(self.device)[3] & termios.ECHO)
