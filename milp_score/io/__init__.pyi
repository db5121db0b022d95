from .encoding import Encoding as Encoding, recipes_of as recipes_of
from .instance import Instance as Instance
from .layout import Layout as Layout
from .loading import read_instance as read_instance
from .npz import write_instance as write_instance
from .prediction import index_values as index_values
from .results import (
    intervals_document as intervals_document,
    load_result as load_result,
    ranges_document as ranges_document,
    result_document as result_document,
)
from .table import Table as Table
