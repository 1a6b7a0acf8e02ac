import shutil

from conftest import absent
from running import ynat_command

import ynat
from ynat.runtime.files import write_table

SHORT = ynat.generate_design(7, blocks=2, trials=3)


def exported(design, folder, *options):
    if not shutil.which("npm"):
        absent("npm")
    write_table(design, folder / "design.csv")
    ynat_command("task", "--design", folder / "design.csv", "--out", folder / "site", *options)
    return folder / "site"
