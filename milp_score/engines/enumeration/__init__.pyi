from .conflicts import INFINITE_COUNT as INFINITE_COUNT
from .queries import Enumerator as Enumerator
from .recorder import ProofRecorder as ProofRecorder, upgraded as upgraded
from .schedule import (
    OUT_OF_REACH as OUT_OF_REACH,
    Enumeration as Enumeration,
    enumerate_all as enumerate_all,
)
from .supports import Support as Support
