"""A screen that is only pixels on a canvas: a remote desktop.

`settings` needs nothing but pydantic. The other modules need the `pixels` extra.
"""

from importlib.util import find_spec

from ...core.errors import Refused


def require_extra() -> None:
    if not all(map(find_spec, ("rapidocr", "onnxruntime", "cv2"))):
        raise Refused('Reading pixels needs OCR. Install it with: pip install ".[pixels]"')
