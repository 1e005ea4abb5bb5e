"""The settings that decide what is read of a document."""

from typing import Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from noneof.support.settings import Settings


class PageSettings(Settings):
    per_page: bool = False
    max_pages: PositiveInt | None = None
    ocr: Literal["rapidocr", "tesseract", "none"] = "rapidocr"
    #: RapidOCR reads so many letters of a page, more coarsely. With 0 it reads all, in full detail.
    ocr_letters: NonNegativeInt = 0
    language: str | None = Field(default=None, pattern=r"^[A-Za-z_]+(\+[A-Za-z_]+)*$")
    timeout: PositiveFloat = 120.0
    image_size: int = Field(default=224, ge=16, le=1024)
    #: Whether to check text layers, read filled fields, flatten photographed pages, and leave out
    #: blank backs and separator sheets.
    tidy: bool = True

    @property
    def page_cap(self) -> int:
        return self.max_pages or (500 if self.per_page else 5)

    @model_validator(mode="before")
    @classmethod
    def _choose_engine(cls, value: Any) -> Any:
        """Only Tesseract can be told a language."""
        names_one = isinstance(value, dict) and value.get("language")
        return {"ocr": "tesseract"} | value if names_one else value

    @model_validator(mode="after")
    def _check_language(self) -> Self:
        if self.language and self.ocr != "tesseract":
            raise ValueError("`language` applies to Tesseract only; drop --ocr")
        return self
