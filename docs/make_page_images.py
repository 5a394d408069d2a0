"""Remake a page's PNG pictures by running its code: python docs/make_page_images.py tutorial"""

import re
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from PIL import Image

DOCS = Path(__file__).resolve().parent
CODE = re.compile(r"^```python([^\n]*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
PICTURE = re.compile(r"images/(\w+\.png)")
COLOURS = 48  # a palette keeps the files small


def remake(page: str) -> None:
    text, namespace = (DOCS / f"{page}.md").read_text("utf-8"), {}
    pictures = [Path(name) for name in PICTURE.findall(text) if f'"{name}"' in text]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for untested, code in CODE.findall(text):
            is_wanted = not untested or '.png"' in code  # the others may need a cluster
            if is_wanted and not all(map(Path.exists, pictures)):
                exec(code.replace('"models/', f'"{DOCS.parent.as_posix()}/models/'), namespace)
        for picture in pictures:
            with Image.open(picture) as image:
                small = image.convert("RGB").quantize(COLOURS)
            small.save(DOCS / "images" / picture, optimize=True)


if __name__ == "__main__":
    for page in sys.argv[1:]:
        remake(page)
