"""The demo application, and a fault proxy that can also stand in front of other applications."""

from .faults import Site
from .forms import form_site
from .handle import Clinic
from .proxy import Proxy
from .state import Credentials

__all__ = ["Clinic", "Credentials", "Proxy", "Site", "form_site"]
