"""Results that show themselves in a notebook.

This is the one import against the order of the folders: a result, once asked to show itself, calls on the reports.
"""

import html


class Shown:
    def _repr_html_(self) -> str:
        from seacordon.report.showing import page

        # In a frame of its own, the page's scripts and styles stay apart from the notebook's.
        return (
            f'<iframe title="seacordon report" sandbox="allow-scripts" srcdoc="{html.escape(page(self))}" '
            'style="width: 100%; height: 860px; border: 0; resize: vertical"></iframe>'
        )
