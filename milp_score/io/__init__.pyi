from .design import index_values as index_values
from .instance import (
    Instance as Instance,
    read_instance as read_instance,
    write_instance as write_instance,
)
from .layout import Layout as Layout
from .results import (
    Encoding as Encoding,
    intervals_document as intervals_document,
    load_result as load_result,
    ranges_document as ranges_document,
    recipes_of as recipes_of,
    result_document as result_document,
)
from .table import Table as Table
