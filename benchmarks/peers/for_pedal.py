import chips
from pedal import MAIN_REPORT, call, give_partial, run  # noqa: F401 (no report, no score)

sandbox = run()
# call() passes arguments as text, which arrays do not survive. One call a check is faster, too.
sandbox.data["check"] = lambda name: chips.check(name, sandbox.data)
blank = False
for name in chips.NAMES:
    if name == "training" and (chips.PLAIN or not blank):
        # The sandbox forgets what is imported inside it, and each student would pay again.
        import scipy.optimize  # noqa: F401
    call("check", name)
    blank |= isinstance(sandbox.exception, NotImplementedError)
    if sandbox.exception is None:
        give_partial(1 / len(chips.NAMES))
