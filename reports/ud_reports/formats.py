"""The names of the output formats. Importing them loads neither pandas nor Matplotlib."""

from typing import Literal, get_args

TextFormat = Literal["text", "json", "csv", "markdown", "latex", "html"]
TEXT_FORMATS: tuple[TextFormat, ...] = get_args(TextFormat)

ImageFormat = Literal["pdf", "svg", "png"]
IMAGES: tuple[ImageFormat, ...] = get_args(ImageFormat)
