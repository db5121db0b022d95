from .columns import (
    as_typed as as_typed,
    cell as cell,
    level_text as level_text,
    numbers as numbers,
)
from .design import index_values as index_values, per_row as per_row, predictions as predictions
from .flags import (
    DATA_FLAGS as DATA_FLAGS,
    checked_flags as checked_flags,
    stored_recipes as stored_recipes,
)
from .instance import (
    Instance as Instance,
    file_of as file_of,
    read_data as read_data,
    read_instance as read_instance,
    write_instance as write_instance,
)
from .layout import Layout as Layout
from .results import (
    Encoding as Encoding,
    load_result as load_result,
    result_document as result_document,
    result_of as result_of,
    saved_document as saved_document,
)
from .table import without_blanks as without_blanks
