"""Records a small game in the Godot engine, checks what `leaks` says, and measures frame times.

The first run builds the engine. See docs/hosts.md.
"""

import argparse
import hashlib
import os
import shutil
import signal
import statistics
import struct
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from measure import alternate, report, spread_of

PROJECT = Path(__file__).resolve().parent.parent / "godot" / "arena"
GAME = "game/arena.x86_64"
ASSEMBLIES = ".mono/assemblies/Debug/"
FRAMES = 1200
KILLED_AT_FRAME = 960
TIMED_FRAMES = 4000


@dataclass(frozen=True)
class Mistake:
    type: str
    holder: str
    bytes_a_frame: int  # nearly all native, for the nodes and the resource


MISTAKES = {"nodes": Mistake("Bullet", "GC handle", 6000),
            "event": Mistake("Enemy", "Weather.WindChanged", 480),
            "resource": Mistake("Image", "Arena.replay", 64 * 64 * 4)}
RECORDINGS: dict[str, list[str] | None] = {
    "unrecorded": None, "run": [], "run --sample=512k": ["--sample=512k"],
    "run --native=off": ["--native=off"]}


def write_pack(path: Path, files: dict[str, Path]) -> None:
    """Godot's archive: a header, an index of names, offsets, sizes and digests, then the data."""
    contents = {f"res://{name}".encode(): file.read_bytes() for name, file in files.items()}
    index = struct.pack("<4s4I64xI", b"GDPC", 1, 3, 2, 3, len(contents))
    offset = len(index) + sum(len(name) + struct.calcsize("<I2Q16s") for name in contents)
    for name, data in contents.items():
        index += struct.pack(f"<I{len(name)}s2Q16s", len(name), name, offset, len(data),
                             hashlib.md5(data).digest())
        offset += len(data)
    path.write_bytes(index + b"".join(contents.values()))


def export_game(engine: Path) -> None:
    """As Godot's editor exports with debugging: every assembly, Mono's too, is in the pack."""
    subprocess.run(["mcs", "-target:library", "-debug", f"-r:{engine}/GodotSharp.dll",
                    "-warn:4", "-warnaserror", f"-pathmap:{PROJECT}=.", "-out:Arena.dll",
                    *map(str, PROJECT.glob("*.cs"))], check=True)
    libraries = [Path("/usr/lib/mono/4.5", name + ".dll")
                 for name in ("mscorlib", "System", "System.Core", "System.Configuration",
                              "System.Xml")]
    assemblies = [*libraries, engine / "GodotSharp.dll", Path("Arena.dll")]
    shutil.copytree("/etc/mono", "game/data_Arena/Mono/etc/mono",
                    ignore=shutil.ignore_patterns("certstore", "registry"))
    os.mkdir("game/data_Arena/Mono/lib")
    shutil.copy("/usr/lib/libmono-native.so", "game/data_Arena/Mono/lib")
    Path("metadata").write_text("{}")
    shutil.copy(engine / "godot_server", GAME)
    files = {**{file.name: file for file in PROJECT.iterdir()},
             ".mono/metadata/scripts_metadata.debug": Path("metadata"),
             **{ASSEMBLIES + file.name: file for file in assemblies}}
    write_pack(Path("no-symbols.pck"), files)
    # Godot looks only for this name, and Mono tells the format by the contents.
    write_pack(Path(GAME).with_suffix(".pck"),
               files | {ASSEMBLIES + "Arena.pdb": Path("Arena.dll.mdb")})


@contextmanager
def playing(command: Sequence[str], mistakes: Sequence[str],
            frames: int) -> Iterator["subprocess.Popen[str]"]:
    settings = {"ARENA_LEAKS": ",".join(mistakes), "ARENA_FRAMES": str(frames)}
    with subprocess.Popen(command, env=os.environ | settings, text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT) as game:
        try:
            yield game
        finally:
            game.kill()


def read_until(game: "subprocess.Popen[str]", start: str) -> str:
    said = ""
    for line in game.stdout or []:
        if line.startswith(start):
            return line
        said += line
    raise RuntimeError(f"the game ended ({game.wait()}) before it said '{start}':\n{said}")


def finish(game: "subprocess.Popen[str]", status: int = 0) -> None:
    said = game.stdout.read() if game.stdout else ""
    if game.wait() != status or "recording stops" in said:
        raise RuntimeError(f"the game ended with status {game.returncode}:\n{said}")


def marked_lines(mistake: str) -> list[int]:
    lines = (PROJECT / "Arena.cs").read_text().splitlines()
    return [number for number, line in enumerate(lines, 1) if line.endswith("// " + mistake)]


def fault_of(causes: list[Any], name: str, frames: int) -> str | None:
    mistake = MISTAKES[name]
    for cause in causes:
        places = [*cause["own_frames"], *(cause["added_at"] or [])]
        if (mistake.type in cause["type"] and mistake.holder in (cause["held_by"] or cause["type"])
                and any((place["file"] or "").endswith("Arena.cs")
                        and place["line"] in marked_lines(name) for place in places)):
            # On a busy machine the last census may be long before a kill.
            share = cause["growth_bytes"] / (frames * mistake.bytes_a_frame)
            return None if 0.25 < share < 1.3 else f"{name} has {share:.0%} of its size"
    return f"{name} is not named"


def announce(log: str, faults: list[str]) -> bool:
    print(f"{'FAILED' if faults else 'ok':7}{log}  {'; '.join(faults)}".rstrip(), flush=True)
    return not faults


@dataclass(frozen=True)
class Trial:
    mistakes: tuple[str, ...]
    is_killed: bool

    def check(self) -> bool:
        """Each mistake must be one cause, and nothing else any."""
        log = f"{'+'.join(self.mistakes) or 'fixed'}.{'killed' if self.is_killed else 'quit'}.log"
        with playing(["heap-buddy", "run", "-o", log, "--", GAME], self.mistakes, FRAMES) as game:
            if self.is_killed:
                read_until(game, f"frame {KILLED_AT_FRAME}")
                game.kill()
            finish(game, -signal.SIGKILL if self.is_killed else 0)
        answer = report("leaks", log)
        causes = answer["causes"]
        frames = KILLED_AT_FRAME if self.is_killed else FRAMES
        faults = [fault for name in self.mistakes if (fault := fault_of(causes, name, frames))]
        if answer["verdict"] != ("leak" if self.mistakes else "none"):
            faults.append(f"the verdict is {answer['verdict']}")
        if len(causes) > len(self.mistakes):
            faults.append(f"it has {len(causes)} causes")
        return announce(log, faults)


def check_missing_symbols() -> bool:
    log = "no-symbols.log"
    command = ["heap-buddy", "run", "-o", log, "--", GAME, "--main-pack", "no-symbols.pck"]
    with playing(command, [], FRAMES // 10) as game:
        finish(game)
    text = subprocess.check_output(["heap-buddy", "backtraces", log], text=True)
    return announce(log, [] if ".pdb" in text else ["no note says why it has no lines"])


def check_leaks() -> bool:
    choices = [(), *((mistake,) for mistake in MISTAKES), tuple(MISTAKES)]
    trials = [Trial(choice, is_killed) for choice in choices for is_killed in (False, True)]
    # The game mostly sleeps.
    with ThreadPoolExecutor(2 * (os.cpu_count() or 1)) as pool:
        return all([*pool.map(Trial.check, trials), check_missing_symbols()])


def frame_times(options: list[str] | None) -> list[float]:
    """Of the fixed game, which never sleeps at a fixed rate."""
    launcher = [] if options is None else ["heap-buddy", "run", "-o", "timed.log", *options, "--"]
    with playing([*launcher, GAME, "--fixed-fps", "60"], [], TIMED_FRAMES) as game:
        times = [float(word) for word in read_until(game, "times ").split()[1:]]
        finish(game)
    return times


def measure_frames(rounds: int) -> None:
    results = alternate({name: partial(frame_times, options)
                         for name, options in RECORDINGS.items()}, rounds)
    print(f"\nMicroseconds a frame, and their ratio to the unrecorded run; medians of {rounds}")
    print(f"{'':18}{'median frame':>24}{'99th percentile':>24}{'CPU time':>24}")
    for name, runs in results.items():
        row = f"{name:18}"
        for times, plain in zip(zip(*runs), zip(*results["unrecorded"])):
            ratios = [time / unrecorded for time, unrecorded in zip(times, plain)]
            row += (f"{statistics.median(times):13.0f} {statistics.median(ratios):4.2f}"
                    f" ±{spread_of(ratios):4.2f}")
        print(row)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev godot", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--engine", type=Path, help="the engine's folder (default build/godot)")
    parser.add_argument("--only", choices=["leaks", "frames"])
    parser.add_argument("--rounds", type=int, default=7, help="of the frame times")
    options = parser.parse_args()
    build = options.build.resolve()
    engine = (options.engine or build / "godot").resolve()
    subprocess.run([PROJECT.parent / "build.sh", engine], check=True)

    runs = build / "godot-runs"
    shutil.rmtree(runs, ignore_errors=True)
    runs.mkdir()
    os.chdir(runs)
    os.environ.update(PATH=f"{build}:{os.environ['PATH']}", XDG_DATA_HOME=str(runs))
    export_game(engine)
    subprocess.run(["heap-buddy", "doctor", GAME], check=True)
    is_right = options.only == "frames" or check_leaks()
    if options.only != "leaks":
        measure_frames(options.rounds)
    return 0 if is_right else 1


if __name__ == "__main__":
    sys.exit(main())
