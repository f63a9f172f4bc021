"""`export`: an agent as an ONNX file."""

from dqn.api.agents import export
from dqn.commands.flags import Parser


def main(parser: Parser, arguments: list[str]) -> None:
    parser.add_agent()
    meaning = "By default beside the agent or, for a shipped one, in this folder."
    parser.add_argument("--out", metavar="FILE.onnx", help=meaning)
    parser.add_switch("--force", "Replace a file that exists.")
    print(f"Wrote {export(**parser.read(arguments))}")
