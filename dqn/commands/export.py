"""`export`: an agent as an ONNX file."""

from pathlib import Path

from dqn import extras
from dqn.adapters.onnx_file import export
from dqn.agent import agent_file, load_agent
from dqn.commands.flags import Parser


def main(parser: Parser, arguments: list[str]) -> None:
    parser.add_agent()
    parser.add_argument("--out", type=Path, metavar="FILE.onnx", help="By default, beside AGENT.")
    given, _ = parser.read(arguments)
    extras.require("onnx", "onnx", "onnxscript")
    agent = load_agent(given.agent)
    path = given.out or agent_file(given.agent).with_suffix(".onnx")
    if path.suffix.lower() != ".onnx":
        parser.error(f"cannot export to {path}: the name must end in .onnx")
    export(agent, path)
    print(f"Wrote {path}")
