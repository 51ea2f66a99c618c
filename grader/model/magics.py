"""Classifies IPython's magics by how grading handles them.

A magic that is in no set here, and that `child/ipython/shell.py` does not implement, is reported
as an `EnvironmentMismatch`.
"""

import re


def _split_names(text: str) -> frozenset[str]:
    return frozenset(text.split())


# These display something, or change a setting that no answer depends on. Those that delete names
# are included, since a defined answer stays defined. A missing package is pending anyway.
IGNORED_MAGICS = _split_names("""
    alias alias_magic autoawait autoindent automagic autosave bookmark clear cls colors conda config
    connect_info dhist dirs doctest_mode gui HTML html javascript js killbgscripts latex less logoff
    logon logstate logstop lsmagic magic mamba man markdown matplotlib micromamba more page pastebin
    pdb pdef pdoc pfile pinfo pinfo2 pip pprint precision psearch psource pycat qtconsole quickref
    recall rehashx rep reset reset_selective subshell SVG svg tb tensorboard tensorflow_version
    unalias unload_ext uv watermark who whos xdel xmode
""")
# These ignored magics do affect code that tests whether a name exists.
NAME_DELETING_MAGICS = _split_names("reset reset_selective xdel")
# These wrap Python code, which runs as if the magic were absent.
WRAPPER_MAGICS = _split_names("time capture prun debug")
# These run the shell command of the same name.
SHELL_ALIASES = _split_names("cat cp ldir lf lk ll ls lx mkdir mv rm rmdir")
# These take a shell command as their argument or body.
SHELL_MAGICS = _split_names("! bash sh sx system")
FILE_OUTPUT_MAGICS = _split_names("hist history logstart notebook save")
_OTHER_LINE_MAGICS = _split_names("""
    autoreload cd env load load_ext popd prun pushd pwd pylab reload_ext run set_env store time
    timeit who_ls
""")
# These work without the % prefix when they are alone in a cell.
AUTOMAGICS = IGNORED_MAGICS | SHELL_ALIASES | FILE_OUTPUT_MAGICS | _OTHER_LINE_MAGICS
_OPTION_PATTERNS = {
    "timeit": r"-[nrp]\s*\d+|-v\s+\w+|-[tcqo]+(?=\s|$)",
    "prun": r"-[lsTD]\s*\S+|-[rq]+(?=\s|$)",
    "time": r"--no-raise-error",
    "debug": r"(?:-b|--breakpoint)\s+\S+",
    "capture": r".+",
}


def strip_magic_options(magic: str, line: str) -> str:
    """Return the Python code in `line`, without the leading options of the wrapper `magic`."""
    return re.sub(rf"^\s*(?:(?:{_OPTION_PATTERNS[magic]})\s*)*", "", line)
