"""Which confinement applies. The settings are in git's config, so no branch can change them."""

from typing import Literal, NamedTuple

from spike_hooks.checkout.process import MOST_MEMORY
from spike_hooks.errors import SpikeError
from spike_hooks.git.repo import Repo, split_nul
from spike_hooks.trials.confinement import fence
from spike_hooks.trials.confinement.sandbox import require_sandbox


class Confinement(NamedTuple):
    kind: Literal["sandbox", "fence", "none"] = "none"
    covers_real: bool = False  # a real commit's tests are confined too, and not only what we made up
    hides: bool = False  # the code is a stranger's, and sees neither the user's files nor their secrets
    no_fence: str = ""  # why this system has none, where one was wanted
    memory: int = MOST_MEMORY
    network: bool = False
    variables: tuple[str, ...] = ()
    readable: tuple[str, ...] = ()
    writable: tuple[str, ...] = ()

    @property
    def allows_variants(self) -> bool:
        """If not, only the plain revert may run, as it would by hand."""
        return not self.no_fence


def _setting(repo: Repo, name: str, kind: str, default: object) -> str:
    # A value of another type is an error, since taking it for "off" would run a stranger's code in the open.
    return repo.text("config", f"--type={kind}", f"--default={default}", "--get", f"spike.{name}")


def _configured(repo: Repo) -> Confinement:
    if repo.attempt("config", "--get-regexp", r"^spike\.(sandbox.|memory)").returncode:
        return Confinement()

    def each(name: str) -> tuple[str, ...]:
        return tuple(split_nul(repo.attempt("config", "-z", "--type=path", "--get-all", f"spike.{name}").stdout))

    return Confinement(
        memory=int(_setting(repo, "memory", "int", MOST_MEMORY)),
        network=_setting(repo, "sandboxNetwork", "bool", False) == "true",
        variables=each("sandboxVariable"),
        readable=tuple(str(repo.root / path) for path in each("sandboxReadable")),
        writable=tuple(str(repo.root / path) for path in each("sandboxWritable")),
    )


def _is_on(repo: Repo) -> bool:
    return _setting(repo, "sandbox", "bool", True) == "true"


def for_commits(repo: Repo, covers_real: bool = False) -> Confinement:
    """For the user's own work, in a hook, `receipt` or `run`."""
    settings = _configured(repo)
    if not _is_on(repo):
        return settings
    if cause := fence.why_missing():
        return settings._replace(no_fence=cause)
    return settings._replace(kind="fence", covers_real=covers_real)


def for_branches(repo: Repo, sandbox: bool | None) -> Confinement:
    """For `vet`. `sandbox` is what the command line says."""
    settings = _configured(repo)
    if not (_is_on(repo) if sandbox is None else sandbox):
        return settings
    settings = settings._replace(covers_real=True, hides=True)
    try:
        require_sandbox()
    except SpikeError as error:
        # Whoever has asked for the sandbox must never get less.
        if sandbox or _setting(repo, "sandbox", "bool", False) == "true":
            raise
        if cause := fence.why_missing():
            choices = "--no-sandbox runs the tests as you, and --no-run runs nothing"
            raise SpikeError(f"{error}. There is no fence either, as {cause}. {choices}") from None
        return settings._replace(kind="fence")
    return settings._replace(kind="sandbox")


def left_open(confinement: Confinement) -> str:
    """What a reviewer should know before a branch's code runs; nothing, for the sandbox."""
    if confinement.kind == "none":
        return "about to run each branch's tests as you; --sandbox shuts them in, and --no-run runs nothing"
    if confinement.kind == "fence":
        gaps = ", ".join(fence.gaps())
        return f"bubblewrap is missing or cannot start, so the tests run behind the fence, which leaves open: {gaps}"
    return ""
