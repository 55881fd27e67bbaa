"""The demo application, and a fault proxy that can also stand in front of other applications."""

from .forms import form_site
from .handle import Clinic
from .proxy import Proxy

__all__ = ["Clinic", "Proxy", "form_site"]
