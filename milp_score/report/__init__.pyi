from .spreadsheet import csv_text as csv_text, frame_text as frame_text
from .summary import Summary as Summary, summarise as summarise
