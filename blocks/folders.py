"""Blocks for the sources that read files in a folder."""

from abc import ABC

from pydantic import Field

from .base import SourceBlock


class FolderBlock(SourceBlock, ABC):
    root: str = Field(description="The folder, as an absolute path on the worker.")
    pattern: str = Field(
        default="*", description="Which files: a glob, in which ${name} stands for an input."
    )
    extract: dict[str, str | list[str]] = Field(
        default={}, description="For a field, regular expressions whose named groups become fields."
    )


class FileSource(FolderBlock):
    """Reads rows back from reports in CSV, JSON or xlsx.

    Example:
        ```python
        from prefect_readback.blocks import FileSource

        source = FileSource.load("BLOCK_NAME")
        ```
    """

    KIND = "file"
    _block_type_name = "Readback File Source"

    records_key: str | None = Field(default=None, description="Where in JSON the records are.")
    newest: bool = Field(default=False, description="Read only the file that changed last.")


class DocumentSource(FolderBlock):
    """Reads one record back from each JSON, XML, text or PDF file.

    Example:
        ```python
        from prefect_readback.blocks import DocumentSource

        source = DocumentSource.load("BLOCK_NAME")
        ```
    """

    KIND = "document"
    _block_type_name = "Readback Document Source"


class DocumentHashSource(FolderBlock):
    """Proves an upload by the name, size and SHA-256 of the stored file.

    Example:
        ```python
        from prefect_readback.blocks import DocumentHashSource

        source = DocumentHashSource.load("BLOCK_NAME")
        ```
    """

    KIND = "document-hash"
    _block_type_name = "Readback Document Hash Source"


class EmailSource(FolderBlock):
    """Reads messages back from a Maildir or a folder of .eml files.

    Example:
        ```python
        from prefect_readback.blocks import EmailSource

        source = EmailSource.load("BLOCK_NAME")
        ```
    """

    KIND = "email"
    _block_type_name = "Readback Email Source"
