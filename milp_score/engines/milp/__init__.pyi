from .export import (
    DEFAULT_MARGIN as DEFAULT_MARGIN,
    RecountedFit as RecountedFit,
    build_model as build_model,
    check_format as check_format,
    recount_solution as recount_solution,
    write_model as write_model,
)
from .search import Milp as Milp
