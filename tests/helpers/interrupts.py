"""Ctrl-C during a solve."""

import signal
import subprocess
import sys
import time


def interrupt_script(script):
    """Send SIGINT shortly after `script` prints its first line, and return its standard error."""
    with subprocess.Popen([sys.executable, "-c", script], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        try:
            child.stdout.readline()
            time.sleep(0.5)
            child.send_signal(signal.SIGINT)
            stderr = child.communicate(timeout=30)[1]
        finally:
            child.kill()
    return stderr
