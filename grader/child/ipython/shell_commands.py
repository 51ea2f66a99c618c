"""Distinguishes shell commands that only print or install from those that may write a file."""

import re

_PYTHON_EXECUTABLE = r"(?:\S*python[\d.]*|\{sys\.executable\})"
_HARMLESS_COMMAND = re.compile(
    rf"""(?:sudo\s+)?(?:
        (?:apt|apt-get|brew|conda|mamba|pip3?|uv(?:\s+pip)?|{_PYTHON_EXECUTABLE}\s+-m\s+pip)(?:\s+-\S+)*
            \s+(?:add|freeze|info|install|list|show|uninstall|update|upgrade|--version)|
        {_PYTHON_EXECUTABLE}\s+(?:-V|--version)|
        cat|cd|clear|date|df|dir|du|echo|false|free|grep|head|hostname|ldir|lf|lk|ll|ls|lscpu|lx|
        nproc|nvidia-smi|pwd|tail|true|uname|wc|where|which|whoami
    )(?:\s.*)?""",
    re.X,
)
_DISCARDING_REDIRECTION = re.compile(r"[\d&]?>+\s*(?:/dev/null|&\d)")
_QUOTED_STRING = re.compile(r"""'[^']*'|"[^"]*\"""")


def can_write_files(script: str) -> bool:
    """Return whether `script` redirects output, or has a command not known to be harmless."""
    script = _DISCARDING_REDIRECTION.sub("", _QUOTED_STRING.sub("text", script))
    if re.search(r">(?!=)", script):  # `pip install numpy>=2` is not meant as a redirection
        return True
    commands = (command.strip() for command in re.split(r"[\n;|&`]|\$\(", script))
    return any(
        command and command[0] != "#" and not _HARMLESS_COMMAND.fullmatch(command)
        for command in commands
    )
