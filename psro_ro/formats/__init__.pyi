from .atomic import atomic_write as atomic_write
from .instances import parse_instances as parse_instances
from .instances import read_instances as read_instances
from .npz import read_arrays as read_arrays
from .npz import write_arrays as write_arrays
from .spreadsheet import escape_cell as escape_cell
