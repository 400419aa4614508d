"""Turn a clip into a captioned video."""

import io
from collections.abc import Iterator

import av
from PIL import Image, ImageDraw, ImageFont

from forger.demos.layout import Layout
from forger.evaluation.pictures import picture_of
from forger.rollout.outcome import Clip

FRAMES_A_SECOND = 10
_SIDE, _CAPTION_HEIGHT = 320, 32


def captioned(clip: Clip, layout: Layout) -> Iterator[Image.Image]:
    """Its frames are the world's, or else pictures that the world has rendered."""
    font = ImageFont.load_default(16)
    for number, image, caption in clip.frames:
        picture = Image.new("RGB", (_SIDE, _SIDE + _CAPTION_HEIGHT))
        shown = picture_of(image, layout, _SIDE) if image.shape == layout.frame_shape else Image.fromarray(image)
        picture.paste(shown, (0, _CAPTION_HEIGHT))
        draw = ImageDraw.Draw(picture)
        draw.text((8, _CAPTION_HEIGHT / 2), " ".join(caption.split()), "white", font, anchor="lm")
        draw.text((_SIDE - 8, _CAPTION_HEIGHT / 2), f"step {number}", "silver", font, anchor="rm")
        yield picture


def to_mp4(clip: Clip, layout: Layout) -> bytes:
    buffer = io.BytesIO()
    with av.open(buffer, "w", format="mp4") as container:
        stream = container.add_stream("h264", FRAMES_A_SECOND, options={"crf": "28", "preset": "veryfast"})
        stream.width, stream.height, stream.pix_fmt = _SIDE, _SIDE + _CAPTION_HEIGHT, "yuv420p"
        for picture in captioned(clip, layout):
            container.mux(stream.encode(av.VideoFrame.from_image(picture)))
        container.mux(stream.encode())
    return buffer.getvalue()
