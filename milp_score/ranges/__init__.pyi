from .ranges import Ranges as Ranges, coefficient_ranges as coefficient_ranges
