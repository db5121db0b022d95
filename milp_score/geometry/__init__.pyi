from .active_set import (
    CONFLICT as CONFLICT,
    DOUBT as DOUBT,
    IGNORED as IGNORED,
    LENGTH as LENGTH,
    POINT as POINT,
    ROUGHLY as ROUGHLY,
    SEPARABLE as SEPARABLE,
    UNDECIDED as UNDECIDED,
    Grounds as Grounds,
    count_at as count_at,
    padded as padded,
    scratch_shape as scratch_shape,
    separate as separate,
)
from .blocks import independent_blocks as independent_blocks
from .centring import (
    express as express,
    finished as finished,
    is_quick_to_centre as is_quick_to_centre,
)
from .diagnostics import (
    binding_constraints as binding_constraints,
    collinear_entries as collinear_entries,
    entries_at_bound as entries_at_bound,
    thin_levels as thin_levels,
)
from .effects import (
    FixedEffects as FixedEffects,
    effects_around as effects_around,
    fixed_effects_of as fixed_effects_of,
)
from .flats import (
    NEARNESS as NEARNESS,
    NEGLIGIBLE as NEGLIGIBLE,
    Flat as Flat,
    flats_within as flats_within,
    row_span as row_span,
)
from .frames import (
    Frame as Frame,
    around_cell as around_cell,
    focused_frame as focused_frame,
    frame_of as frame_of,
    in_frame as in_frame,
    levelled as levelled,
    scaled_frame as scaled_frame,
)
from .netting import net_rows as net_rows
from .pivoting import pivot_to_conflict as pivot_to_conflict, tableau_shape as tableau_shape
from .presolve import Cone as Cone, cones_of as cones_of, make_cone as make_cone
from .relations import checked_relations as checked_relations
from .scaling import Scaling as Scaling, normalise as normalise, scaling_of as scaling_of
from .separation import (
    Cell as Cell,
    Conflict as Conflict,
    can_decide as can_decide,
    cell_at as cell_at,
    decide as decide,
    decide_exactly as decide_exactly,
    grounds_of as grounds_of,
    pad_rows as pad_rows,
    widest_direction as widest_direction,
)
from .simplex import MAX_EXACT_DIMENSION as MAX_EXACT_DIMENSION
from .subsystems import SHARE as SHARE, work_shape as work_shape
