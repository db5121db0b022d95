from .constraints import Constraint as Constraint
from .counting import half_counts as half_counts, recount as recount
from .decimals import (
    MAX_WHOLE as MAX_WHOLE,
    decimal_sum as decimal_sum,
    typed_design as typed_design,
    typed_values as typed_values,
    whole_columns as whole_columns,
)
from .hierarchy import can_close as can_close
from .inputs import (
    check_same_index as check_same_index,
    design_matrix as design_matrix,
    make_problem as make_problem,
    outcome_signs as outcome_signs,
    quantile_weights as quantile_weights,
    row_weights as row_weights,
)
from .options import Options as Options, Progress as Progress
from .outcomes import (
    default_positive as default_positive,
    matching_label as matching_label,
    quantile_factors as quantile_factors,
    says_chosen as says_chosen,
)
from .pairing import (
    NO_ROW as NO_ROW,
    TIED as TIED,
    Levels as Levels,
    Matching as Matching,
    difference_at as difference_at,
    levels_of as levels_of,
    match_pairs as match_pairs,
    room_for as room_for,
)
from .polyhedra import CONSTANT as CONSTANT, terms_of as terms_of
from .problem import (
    MAX_COLUMNS as MAX_COLUMNS,
    MAX_ENTRIES as MAX_ENTRIES,
    MAX_ROWS as MAX_ROWS,
    Origin as Origin,
    Problem as Problem,
)
from .reduction import (
    BINARY as BINARY,
    DIFFERENCED as DIFFERENCED,
    ESTIMATORS as ESTIMATORS,
    Reduction as Reduction,
)
from .restrictions import (
    Restrictions as Restrictions,
    parse_combination as parse_combination,
    parse_restrictions as parse_restrictions,
    quoted as quoted,
)
from .result import (
    ConstantRule as ConstantRule,
    Result as Result,
    Status as Status,
    problem_of as problem_of,
)
from .shown_digits import (
    ALL_DIGITS as ALL_DIGITS,
    UNCHECKED as UNCHECKED,
    decimals_for as decimals_for,
    enough_decimals as enough_decimals,
    recount_test as recount_test,
    rounded as rounded,
)
from .spaces import (
    SignedRows as SignedRows,
    Space as Space,
    on_plane_throughout as on_plane_throughout,
    space_around as space_around,
    spaces_of as spaces_of,
)
from .specification import (
    INTERCEPT as INTERCEPT,
    MAX_MAGNITUDE as MAX_MAGNITUDE,
    Column as Column,
    Specification as Specification,
    entry_names as entry_names,
    model_document as model_document,
    model_specification as model_specification,
    specify as specify,
    whole_number as whole_number,
)
from .stamps import (
    column_sums as column_sums,
    difference as difference,
    exact_digest as exact_digest,
    has_other_sign as has_other_sign,
    last_bytes as last_bytes,
    version_1_digest as version_1_digest,
)
from .standing import Standing as Standing
from .verdict import (
    blurred_ties as blurred_ties,
    certify as certify,
    status_of as status_of,
    tie_width as tie_width,
)
