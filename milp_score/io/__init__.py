"""Files in and out. pandas, SciPy and formulaic are imported only by the formats that need them."""

from milp_score.io.files import atomic, check_writable, reading
from milp_score.io.instance import Instance
from milp_score.io.loading import read_instance
from milp_score.io.npz import write_instance

__all__ = ["Instance", "atomic", "check_writable", "read_instance", "reading", "write_instance"]
