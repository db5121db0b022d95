from .cluster import Cluster as Cluster, Killed as Killed, Lost as Lost, connect as connect
from .orphans import serve_parent as serve_parent
from .pool import (
    PIECE_OVERHEAD as PIECE_OVERHEAD,
    Pipeline as Pipeline,
    Shared as Shared,
    Workers as Workers,
    is_dropped as is_dropped,
)
from .run import Engine as Engine, Run as Run
from .strands import Steps as Steps, Strand as Strand, interleave as interleave
