"""Reading and writing documents, in any registered format."""

from nerfw.files.finding import input_files
from nerfw.files.reading import read, stream
from nerfw.files.writing import Writer, write

__all__ = ["Writer", "input_files", "read", "stream", "write"]
