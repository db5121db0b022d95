from .estimates import SideBySide as SideBySide, on_one_scale as on_one_scale
from .paper_table import check_style as check_style, table as table
from .rendering import Summary as Summary, table_form as table_form
from .shortening import shortest as shortest
from .spreadsheet import csv_text as csv_text, frame_text as frame_text
from .summary import summarise as summarise
