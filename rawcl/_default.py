"""The router behind rawcl.c and rawcl.CL."""

from ._discovery import search
from ._router import Router

router = Router(search)
