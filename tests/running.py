import subprocess
import sys


def ynat_command(*arguments, fails=False, **options):
    """Run the command as a user does, and return all that it printed."""
    command = [sys.executable, "-c", "from ynat.cli import main; main()", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    output = done.stdout + done.stderr
    assert "Traceback" not in output, output
    assert bool(done.returncode) == fails, output
    return output
