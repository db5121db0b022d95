from .design import index_values as index_values
from .instance import (
    Instance as Instance,
    read_instance as read_instance,
    write_instance as write_instance,
)
from .layout import Layout as Layout
from .results import (
    Encoding as Encoding,
    load_result as load_result,
    recipes_of as recipes_of,
    result_document as result_document,
    result_of as result_of,
    saved_document as saved_document,
)
from .table import without_blanks as without_blanks
