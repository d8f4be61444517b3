"""The command line's grammar. It imports nothing heavy, so that `--help` answers at once."""

import argparse
from typing import NoReturn

import tracklace
from tracklace.errors import InputError

_STAGES = {
    "camera": "estimate camera motion",
    "embed": "describe each detection's appearance",
    "graph": "build the graph of candidate links",
    "classify": "score the graph with the matcher",
    "solve": "turn the scored graph into tracks",
}
_INPUT_HELP = "a video, an image folder, a detections file, a sequence folder, or a folder of these, or a URL"
_FORMATS_HELP = "any of mot, kitti, coco, cvat and csv, with commas between"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")


def build_parser() -> argparse.ArgumentParser:
    """`handler` names the function in `commands`. An option whose name holds a dot sets that setting."""
    parser = _Parser(prog="tracklace", description=tracklace.__doc__)
    parser.add_argument("--version", action="version", version=f"tracklace {tracklace.__version__}")
    parser.set_defaults(under_dvc=False, reads_params=False)
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def command(name: str, summary: str, handler: str | None = None) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=summary.capitalize() + ".")
        added.set_defaults(handler=handler or name)
        return added

    track = command("track", "run every stage on videos or detections")
    track.add_argument("inputs", nargs="+", metavar="INPUT", help=_INPUT_HELP)
    track.add_argument("--out", required=True, metavar="DIR", help="the output folder; path or URL")
    track.add_argument("--export", default="", metavar="FORMATS", help=_FORMATS_HELP)
    _add_reading(track)
    _add_matching(track)
    _add_settings(track)
    _add_machines(track)

    evaluate = command("evaluate", "score tracks against labels; without arguments, the evaluate stage")
    evaluate.add_argument("tracks", nargs="?", metavar="TRACKS", help="an output folder, or result files")
    evaluate.add_argument("labels", nargs="?", metavar="LABELS", help="a sequence folder, or a set of them")
    evaluate.add_argument("--json", action="store_true", help="print the pooled scores as JSON, in percent")
    _add_reading(evaluate, but=("detector", "classes"))
    _add_stage_options(evaluate)

    train = command("train", "train a matcher, or tune a matcher or a detector on your footage")
    train.add_argument(
        "sets", nargs="*", metavar="FOOTAGE", help="any input of `track`, or its output folder"
    )
    train.add_argument("--out", required=True, metavar="FILE", help="the weights; a folder for a detector")
    train.add_argument("--matcher", dest="classify.matcher", metavar="NAME", help="which one (default: mpn)")
    train.add_argument("--from", dest="start", metavar="FILE", help="fine-tune it, `default` or `simulated`")
    train.add_argument("--distil", nargs="+", default=(), metavar="FILE", help="make one model of these")
    train.add_argument("--seed", type=int, default=0, metavar="N", help="of all random choices (default: 0)")
    train.add_argument("--simulated", action="store_true", help="learn from simulated scenes alone")
    train.add_argument("--detector", metavar="NAME", help="tune this Hugging Face id or folder instead")
    train.add_argument("--steps", type=int, metavar="N", help="of a detector (default: 400; on a GPU 4000)")
    train.add_argument("--device", metavar="NAME", help="for a detector: auto, cpu, cuda, cuda:N or mps")
    _add_reading(train, but=("detector",))
    _add_settings(train)

    command("init", "make a DVC project for your own videos").add_argument("folder", metavar="DIR")

    detect = command("detect", "import detections, or run a detector")
    detect.add_argument(
        "inputs", nargs="*", default=["data"], metavar="INPUT", help=f"{_INPUT_HELP} (default: data)"
    )
    _add_reading(detect)
    _add_stage_options(detect)
    for name, summary in _STAGES.items():
        stage = command(name, summary, "stage")
        if name in ("graph", "classify"):
            _add_matching(stage)
        if name == "solve":
            stage.add_argument(
                "--model", dest="classify.model", metavar="FILE", help="weights, or `simulated`"
            )
        _add_stage_options(stage)
    report = command("report", "write the HTML report and the answer tables")
    report.add_argument(
        "--fps", dest="detect.fps", metavar="F", help="frames a second, if it was unknown or wrong"
    )
    _add_stage_options(report)
    review = command("review", "check and correct the tracks on the video, in a browser")
    review.add_argument("--out", default="outputs", metavar="DIR", help="output folder (default: outputs)")
    review.add_argument("--no-browser", action="store_true", help="only print the address")
    review.add_argument(
        "--port", type=int, default=0, metavar="N", help="on 127.0.0.1 (default: any free one)"
    )
    _add_stage_options(command("render", "draw the tracks and counts on a video"))
    export = command("export", "write the tracks in other tools' formats")
    export.add_argument(
        "--format", "--export", dest="export", default="mot", metavar="FORMATS", help=_FORMATS_HELP
    )
    _add_stage_options(export)
    return parser


def _add_reading(parser: argparse.ArgumentParser, but: tuple[str, ...] = ()) -> None:
    for key, value, text in (
        ("fps", "F", "frames a second; overrules the input's own rate"),
        ("detector", "NAME", "a Hugging Face id or folder, FILE.onnx, module:function, or `background`"),
        ("classes", "A,B", "track only these labels"),
        ("first_frame", "N", "the number that a plain table gives to the video's first frame (default: 0)"),
    ):
        if key not in but:
            parser.add_argument(f"--{key.replace('_', '-')}", dest=f"detect.{key}", metavar=value, help=text)


def _add_matching(parser: argparse.ArgumentParser) -> None:
    matchers = "mpn (default), mpn-dense, hypergraph, sgt, flow, kalman, or module:object"
    parser.add_argument("--matcher", dest="classify.matcher", metavar="NAME", help=matchers)
    parser.add_argument("--model", dest="classify.model", metavar="FILE", help="weights, or `simulated`")


def _add_settings(parser: argparse.ArgumentParser, params_help: str = "a params.yaml of settings") -> None:
    parser.add_argument("--params", metavar="FILE", help=params_help)
    parser.add_argument(
        "--set", action="append", default=[], metavar="SECTION.KEY=VALUE", help="change a setting"
    )


def _add_stage_options(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(reads_params=True)
    parser.add_argument("--out", default="outputs", metavar="DIR", help="output folder (default: outputs)")
    parser.add_argument("--under-dvc", action="store_true", help="leave failed sequences for the last stage")
    _add_settings(parser, "the settings file (default: this folder's params.yaml)")
    _add_machines(parser)


def _add_machines(parser: argparse.ArgumentParser) -> None:
    """These change no result. The environment gives their defaults, which is how they reach `dvc repro`."""
    cluster = parser.add_mutually_exclusive_group()
    cluster.add_argument(
        "--workers", metavar="N", help="local worker processes (default: $TRACKLACE_WORKERS, or 1)"
    )
    cluster.add_argument(
        "--scheduler", metavar="ADDRESS", help="a running Dask cluster (default: $TRACKLACE_SCHEDULER)"
    )
    parser.add_argument(
        "--device", metavar="NAME", help="auto, cpu, cuda, cuda:N or mps (default: $TRACKLACE_DEVICE)"
    )
