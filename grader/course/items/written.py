"""An answer in words."""

from dataclasses import dataclass

from grader.course.items.base import Item, StarterCell, clean_prompt
from grader.model.submission import PLACEHOLDER


@dataclass(eq=False, kw_only=True)
class WrittenItem(Item):
    kind = "written"
    is_automatic = False

    def build_starter(self, is_notebook: bool) -> StarterCell:
        if is_notebook:
            return StarterCell(PLACEHOLDER, is_code=False)
        return StarterCell(f'{self.id} = r"""\n{PLACEHOLDER}\n"""')


def written(prompt: str, *, points: float = 3) -> Item:
    """An answer in words, which a person grades."""
    return WrittenItem(prompt=clean_prompt(prompt), points=points)
