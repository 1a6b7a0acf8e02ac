"""Where a published build can be found, and the ways to run its lessons without installing anything."""

import os
import re
from dataclasses import dataclass

from ynat.errors import YnatError

COURSE_BRANCH = (
    "published-course"  # the workflow puts the site's folder `course` there, because Colab reads from GitHub
)


@dataclass(frozen=True)
class Address:
    owner: str
    name: str

    @classmethod
    def of_this_build(cls) -> "Address | None":
        if not (text := os.environ.get("YNAT_REPOSITORY")):
            return None
        if not re.fullmatch(r"[\w-]+/[\w.-]+", text):
            raise YnatError(f"YNAT_REPOSITORY must name a repository on GitHub, as OWNER/NAME. It is {text!r}.")
        return cls(*text.split("/"))

    @property
    def requirement(self) -> str:
        return f"git+https://github.com/{self.owner}/{self.name}"

    def page(self, name: str) -> str:
        return f"https://{self.owner}.github.io/{self.name}/{name}.html"

    def colab(self, notebook: str) -> str:
        return f"https://colab.research.google.com/github/{self.owner}/{self.name}/blob/{COURSE_BRANCH}/{notebook}"

    def binder(self, notebook: str) -> str:
        return f"https://mybinder.org/v2/gh/{self.owner}/{self.name}/{COURSE_BRANCH}?urlpath=lab/tree/{notebook}"
