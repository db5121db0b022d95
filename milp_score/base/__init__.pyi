from .archive import (
    MAX_BYTES as MAX_BYTES,
    read_archive as read_archive,
    write_archive as write_archive,
)
from .arrays import (
    Array as Array,
    Booleans as Booleans,
    Count as Count,
    Floats as Floats,
    HalfCounts as HalfCounts,
    Integers as Integers,
)
from .deadline import Deadline as Deadline, OutOfTime as OutOfTime
from .errors import (
    InputError as InputError,
    UnprovedWarning as UnprovedWarning,
    check_version as check_version,
    is_interrupt as is_interrupt,
)
from .files import (
    FilePath as FilePath,
    atomic as atomic,
    check_outputs as check_outputs,
    check_writable as check_writable,
    plain as plain,
    reading as reading,
    remove_leftovers as remove_leftovers,
    write_json as write_json,
    write_text as write_text,
)
from .jit import (
    compile_clock as compile_clock,
    kernel as kernel,
    on_compile as on_compile,
    subroutine as subroutine,
)
from .precise import (
    accumulate as accumulate,
    divide as divide,
    double_doubles as double_doubles,
    multiply_add as multiply_add,
    product as product,
    two_sum as two_sum,
    whole_numbers as whole_numbers,
)
from .simd import (
    FLOAT_LANES as FLOAT_LANES,
    SHORT_LANES as SHORT_LANES,
    bits_set as bits_set,
    broadcast as broadcast,
    count_negative as count_negative,
    greatest as greatest,
    highest_bit as highest_bit,
    larger as larger,
    load as load,
    magnitude as magnitude,
    negative_lanes as negative_lanes,
    saturating_sum as saturating_sum,
    store as store,
    total as total,
    where_negative as where_negative,
)
from .sources import package_digest as package_digest
from .text import (
    NAMED as NAMED,
    NO_MATHEMATICS as NO_MATHEMATICS,
    Printable as Printable,
    aligned as aligned,
    as_named as as_named,
    described_table as described_table,
    duration as duration,
    named_table as named_table,
    number as number,
    printable as printable,
    some as some,
    squeezed as squeezed,
    wrapped as wrapped,
)
from .tolerances import (
    CANCELLING_NUDGE as CANCELLING_NUDGE,
    CHECKED_EVALUATION as CHECKED_EVALUATION,
    CHECKED_NUDGE as CHECKED_NUDGE,
    CHECKED_ZERO as CHECKED_ZERO,
    DECIMAL_NUDGE as DECIMAL_NUDGE,
    HIDDEN_ERRORS as HIDDEN_ERRORS,
    LAST_BITS as LAST_BITS,
    MAX_SIMPLEX_DEPTH as MAX_SIMPLEX_DEPTH,
    OBJECTIVE_RESOLUTION as OBJECTIVE_RESOLUTION,
    RECOUNTED_MARGIN as RECOUNTED_MARGIN,
    RELAXED_MARGIN as RELAXED_MARGIN,
    RELIABLE as RELIABLE,
    ROUNDOFF as ROUNDOFF,
    SEARCHED_EVALUATION as SEARCHED_EVALUATION,
    SEARCHED_MARGIN as SEARCHED_MARGIN,
    SEARCHED_NUDGE as SEARCHED_NUDGE,
    SEARCHED_ZERO as SEARCHED_ZERO,
    TWIN_NUDGE as TWIN_NUDGE,
    evaluation_error as evaluation_error,
)
