"""Workflow files for tests of loading, and a way to see what is wrong with one."""

import pytest
from prefect_readback.core.errors import Refused

NOTE = """\
schema: readback.workflow/v1
name: note
inputs: [visit, mrn, patient, note]
once_per: $visit
steps:
  - open: /patients
  - click: {link: Open, in_row: [$mrn, $patient]}
  - fill: {label: Note, value: $note}
  - id: save-note
    save:
      click: {button: Save}
      identity:
        - {css: "#banner", shows: [$mrn, $patient]}
      verify:
        where: {patient_id: $mrn}
        creates: {note: $note}
"""
UNCHECKED = NOTE[: NOTE.index("      verify:")]

WHERE = """\
app: {name: clinic, url: "http://127.0.0.1:1"}
effects:
  kind: rest
  base_url: http://127.0.0.1:1
  records_path: /records
"""


def edited(text, old, new):
    assert old in text
    return text.replace(old, new)


def written(folder, name, content):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def refusal(load, *arguments, **options):
    """What a call is refused with."""
    with pytest.raises(Refused) as caught:
        load(*arguments, **options)
    return str(caught.value)
