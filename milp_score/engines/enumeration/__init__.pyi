from .checkpoint import Checkpoint as Checkpoint
from .conflicts import INFINITE_COUNT as INFINITE_COUNT
from .costs import EXACT_FOR_HIGHS as EXACT_FOR_HIGHS, suits_highs as suits_highs
from .incumbent import Incumbent as Incumbent
from .recorder import ProofRecorder as ProofRecorder, upgraded as upgraded
from .schedule import OUT_OF_REACH as OUT_OF_REACH, solve_by_enumeration as solve_by_enumeration
from .search import Search as Search
from .supports import Support as Support
from .trimming import trim_exactly as trim_exactly, trim_quickly as trim_quickly
