"""Finds what would need repair in a figure."""

from itertools import combinations

from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text


def drawn_texts(figure):
    """Only those that reach the page: an axis keeps labels for ticks that it does not show."""
    drawn = []
    for text in figure.findobj(Text):
        text.draw = lambda renderer, text=text: (drawn.append(text), Text.draw(text, renderer))
    FigureCanvasAgg(figure).draw()
    return [text for text in dict.fromkeys(drawn) if text.get_visible() and text.get_text().strip()]


def faults(figure):
    """Texts, legends and panels that overlap or leave the page."""
    FigureCanvasAgg(figure).draw()
    texts = [text for text in drawn_texts(figure) if not any(text in ax.texts for ax in figure.axes)]
    legends = [*figure.legends, *filter(None, (ax.get_legend() for ax in figure.axes))]
    in_legends = [text for legend in legends for text in legend.get_texts()]
    parts = [*(text for text in texts if text not in in_legends), *legends, *(ax.patch for ax in figure.axes)]
    boxes = {part: part.get_window_extent().padded(-0.25) for part in [*parts, *in_legends]}
    found = [
        f"{part} is cut off"
        for part, box in boxes.items()
        if not (figure.bbox.contains(*box.min) and figure.bbox.contains(*box.max))
    ]
    pairs = [*combinations(parts, 2), *combinations(in_legends, 2)]
    return found + [f"{one} overlaps {other}" for one, other in pairs if boxes[one].overlaps(boxes[other])]
