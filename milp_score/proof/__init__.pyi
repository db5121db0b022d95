from .checker import check_bound as check_bound, check_fit as check_fit
from .format import (
    BY_CONFLICTS_ALONE as BY_CONFLICTS_ALONE,
    BY_PAIRS as BY_PAIRS,
    BY_SUM as BY_SUM,
    Proof as Proof,
    ProofRejected as ProofRejected,
    read_proof as read_proof,
    stamp_of as stamp_of,
    write_proof as write_proof,
)
