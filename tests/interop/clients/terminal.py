"""Runs a program on a terminal: terminal.py AWAITED TYPED [AWAITED TYPED ...] -- PROGRAM ...

Waits for each pattern in turn and types the text after it. Prints what the program showed, less
its escape sequences.
"""

import os
import pty
import re
import select
import subprocess
import sys
import termios

PATIENCE = 30

split = sys.argv.index("--")
steps, command = sys.argv[1:split], sys.argv[split + 1 :]
ours, theirs = pty.openpty()
termios.tcsetwinsize(theirs, (50, 200))
environment = {"TERM": "xterm", "REDISCLI_HISTFILE": os.devnull, "REDISCLI_RCFILE": os.devnull}
program = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment)
os.close(theirs)
try:
    for awaited, typed in zip(steps[::2], steps[1::2], strict=True):
        received, shown = b"", ""
        while not re.search(awaited, shown, re.DOTALL):
            assert select.select([ours], [], [], PATIENCE)[0], f"no {awaited!r} in {shown!r}"
            received += os.read(ours, 65536)
            shown = re.sub(rb"\x1b\[[0-9;]*[A-Za-z]", b"", received).decode(errors="replace")
        print(shown, flush=True)
        os.write(ours, typed.encode())
finally:
    program.kill()
