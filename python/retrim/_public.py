"""The names that `retrim` offers."""

from ._errors import BudgetSpent, FilesChanged, InputError, RetrimError
from ._files import Applied, Found, Imported, Report, init, scan
from ._native import VERSION as __version__
from ._outcome import Outcome
from ._records import Arm, Best, Interval, Measured, Trial, Verification
from ._rehearsal import Rehearsed
from ._study import Study

__all__ = [
    "Applied",
    "Arm",
    "Best",
    "BudgetSpent",
    "FilesChanged",
    "Found",
    "Imported",
    "InputError",
    "Interval",
    "Measured",
    "Outcome",
    "Rehearsed",
    "Report",
    "RetrimError",
    "Study",
    "Trial",
    "Verification",
    "__version__",
    "init",
    "scan",
]
