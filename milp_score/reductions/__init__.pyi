from .reading import ROLES as ROLES, read_rows as read_rows, reread_rows as reread_rows
