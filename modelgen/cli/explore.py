"""`modelgen explore`: a web page that runs a model live."""

from __future__ import annotations

from argparse import Namespace

from modelgen.cli.inputs import check_output, given, load_system


def execute(options: Namespace) -> None:
    check_output(options.out, (".html", ".htm"), [options.model])
    load_system(options.model, outputs=[options.out]).explore(
        options.out,
        sliders=options.slider and dict(options.slider),
        plot=[graph.split("+") for graph in options.quantities or ()],
        **given(options, "view", "speed"),
    )
    print(f"Wrote {options.out}. Open it in a browser.")
