from .drawing import (
    BLUE as BLUE,
    COLOURS as COLOURS,
    ORANGE as ORANGE,
    legend_entry as legend_entry,
    literal as literal,
    new_axes as new_axes,
)
from .spreadsheet import csv_text as csv_text, frame_text as frame_text
from .summary import Summary as Summary, summarise as summarise
