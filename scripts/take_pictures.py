"""Take the README's pictures from the real page: python -m scripts.take_pictures"""

import io
from pathlib import Path

from PIL import Image

from benchmarks.page import button, choose, seconds_until_ready, served

FOLDER = Path(__file__).parents[1] / "docs" / "pictures"
SIZE = {"width": 1366, "height": 768}


def picture(page) -> Image.Image:
    page.mouse.move(700, 2)  # away from anything with a tooltip
    page.wait_for_timeout(700)
    return Image.open(io.BytesIO(page.screenshot())).convert("RGB")


def click(page, *names: str) -> None:
    for name in names:
        button(page, name).first.click()
        page.wait_for_timeout(400)


def main() -> None:
    FOLDER.mkdir(exist_ok=True)
    with served() as (browser, url):
        page = browser.new_page(viewport=SIZE)
        seconds_until_ready(page, url)
        click(page, "+Epoch", "+Epoch", "+Epoch")
        page.get_by_text("Batch 189").first.wait_for()
        picture(page).save(FOLDER / "network.png", optimize=True)

        page = browser.new_page(viewport=SIZE)
        seconds_until_ready(page, url)
        choose(page, "spiral")
        frames = []
        for _ in range(16):
            frames.append(picture(page))
            click(page, "+Epoch")
        palette = frames[-1].quantize(255, Image.Quantize.FASTOCTREE)  # one for all, so that only changes are stored
        first, *later = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
        first.save(FOLDER / "spiral.gif", save_all=True, append_images=later, duration=400, loop=0)

        page = browser.new_page(viewport=SIZE)
        seconds_until_ready(page, f"{url}?theme=dark")
        click(page, "+Epoch", "Inside a batch", "Backward", *["Next"] * 10)
        picture(page).save(FOLDER / "walk.png", optimize=True)
        click(page, "Gradients", "+Epoch", "+Epoch")
        page.get_by_text("Batch 189").first.wait_for()
        picture(page).save(FOLDER / "gradients.png", optimize=True)


if __name__ == "__main__":
    main()
