from .export import (
    DEFAULT_MARGIN as DEFAULT_MARGIN,
    build_model as build_model,
    check_format as check_format,
    write_model as write_model,
)
from .search import solve_milp as solve_milp
from .solutions import RecountedFit as RecountedFit, recount_solution as recount_solution
from .whole import check_size as check_size
