"""`export`: an agent as an ONNX file."""

from pathlib import Path

from dqn import extras
from dqn.adapters.onnx_file import export
from dqn.agent import SHIPPED, agent_file, load_agent
from dqn.commands.flags import Parser
from dqn.storage import outputs


def main(parser: Parser, arguments: list[str]) -> None:
    parser.add_agent()
    parser.add_argument("--out", type=Path, metavar="FILE.onnx", help="By default, beside AGENT.")
    parser.add_force()
    given, _ = parser.read(arguments)
    extras.require("onnx", "onnx", "onnxscript")
    agent = load_agent(given.agent)
    beside = agent_file(given.agent).with_suffix(".onnx")
    path = given.out or (
        Path(beside.name) if beside.parent.resolve() == SHIPPED.resolve() else beside
    )
    if path.suffix.lower() != ".onnx":
        parser.error(f"cannot export to {path}: the name must end in .onnx")
    outputs.check(path, force=given.force)
    export(agent, path)
    print(f"Wrote {path}")
