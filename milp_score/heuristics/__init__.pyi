from .effort import log_proof_work as log_proof_work
from .sigmoid import (
    blockwise_score as blockwise_score,
    linear_index as linear_index,
    row_blocks as row_blocks,
)
from .stages import Heuristic as Heuristic, improvements as improvements, warm_start as warm_start
from .stumps import (
    MAX_THRESHOLDS as MAX_THRESHOLDS,
    Stumps as Stumps,
    boost as boost,
    make_bins as make_bins,
    stop_early as stop_early,
)
