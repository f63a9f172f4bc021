"""`report`: one run's figures, or a comparison of several."""

from dqn.api.report import report
from dqn.commands.flags import Parser


def main(parser: Parser, arguments: list[str]) -> None:
    parser.add_argument(
        "runs", nargs="+", metavar="RUN", help="A run, a sweep or a folder of them."
    )
    parser.add_argument("--out", metavar="DIR", help="By default, a folder inside the first RUN.")
    parser.add_argument(
        "--curves", nargs="+", metavar="TAG", help="Also draw these, such as train/cost."
    )
    parser.add_switch("--force", "Replace files that exist.")
    given = parser.read(arguments)
    print(f"Wrote {report(*given.pop('runs'), **given)}")
