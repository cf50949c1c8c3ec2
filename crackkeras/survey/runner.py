"""Many inputs to one output folder, on threads or a cluster, so that any run can be taken up again."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path

from crackkeras.bars import progress, say
from crackkeras.errors import InputError
from crackkeras.inference.cores import core_count
from crackkeras.media.video import read_frames
from crackkeras.reporting.survey import write_summaries
from crackkeras.results import journal
from crackkeras.results.edits import clear_summaries
from crackkeras.results.folder import is_written
from crackkeras.results.records import Record, Run
from crackkeras.results.resume import Plan, plan_run
from crackkeras.results.sources import Source
from crackkeras.survey.notices import give_notices
from crackkeras.survey.pieces import Piece, Work, do_piece, failure


@dataclass(frozen=True)
class Crew:
    """Who does the pieces.

    Attributes:
        capacity: How many pieces to hand out at a time, as things stand. It raises once the crew is lost.
        fatal: What the executor raises for a piece that kills whoever takes it.
    """

    executor: Executor
    capacity: Callable[[], int]
    fatal: tuple[type[Exception], ...] = ()


@dataclass(frozen=True)
class Summary:
    """What a run did.

    Attributes:
        done: Photos, rasters and frames that it finished.
        failed: Those that it could not.
        skipped: Inputs that an earlier run had finished.
        others: Inputs of earlier runs that were not among its own, and whose results it kept.
    """

    done: int
    failed: int
    skipped: int
    others: int


@contextmanager
def threads(count: int | None = None, *, stop: Callable[[], None] = lambda: None) -> Iterator[Crew]:
    """A crew on this machine. `stop` is called at the end, to hurry whatever is still running."""
    count = count or core_count()
    with ThreadPoolExecutor(count, "piece") as pool:
        try:
            yield Crew(pool, lambda: 2 * count)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            stop()


def run_survey(
    sources: Sequence[Source], out: Path, work: Work, run: Run, crew: AbstractContextManager[Crew]
) -> Summary:
    """Do `work` on every piece of the sources that `out` has no good result for yet, and write the report.

    `run` holds all else that results depend on. A folder made otherwise is refused.
    """
    out = out.resolve()
    for path in (path for source in sources for path in (source.path, *source.companions)):
        check_apart(path, out)
    with journal.claim(out, run):
        plan = plan_run(out, sources)
        if plan.todo:  # Were this run stopped, they would tell of results that no longer hold.
            clear_summaries(out)
        counts = {"ok": 0, "failed": 0}
        with crew as team, progress("Inputs", len(plan.todo)) as bar:
            for record, share in _records(_pieces(out, plan, run.settings.get("every_s", 1)), work, team):
                journal.append(out, record)
                counts[record.status] += 1
                if record.error:
                    say(f"failed: {record.error}")
                bar.advance(share)
        journal.sweep(out)
        journal.rewrite(out)
        if not run.settings.get("masks_only"):
            write_summaries(out)
        give_notices(out, resumed=bool(plan.skipped or plan.others))
    return Summary(counts["ok"], counts["failed"], plan.skipped, plan.others)


def check_apart(given: Path | None, out: Path) -> None:
    """Refuse an input that a run into `out` could replace."""
    if given is not None and is_written(given.resolve(), out.resolve()):
        raise InputError(f"{given} is an input, and lies where the run would write; choose another --out")


def _pieces(out: Path, plan: Plan, every_s: float) -> Iterator[tuple[Piece | Record, float]]:
    """Each piece, or the record of a video that failed, with the share of its input that it stands for."""
    for source in plan.todo:
        piece = Piece(out, source, source.stamp())
        if not source.is_video:
            yield piece, 1
            continue
        before, digests = 0.0, source.digests()
        try:
            for frame in read_frames(source.path, every_s, skip=plan.frames_done.get(source.name, ())):
                reached = 1 if frame.total else frame.share
                yield Piece(out, source, piece.stamp, frame, digests), reached - before
                before = reached
        except InputError as error:
            yield failure(piece, error), 1 - before


def _records(
    pieces: Iterator[tuple[Piece | Record, float]], work: Work, crew: Crew
) -> Iterator[tuple[Record, float]]:
    """Records as they finish. Few pieces are out at a time, so memory does not follow their number."""
    running: dict[Future[Record], tuple[Piece, float]] = {}

    def collect() -> Iterator[tuple[Record, float]]:
        # Without a timeout, Windows would not see Ctrl-C until a piece ended.
        for future in wait(running, timeout=0.5, return_when=FIRST_COMPLETED).done:
            piece, share = running.pop(future)
            try:
                yield future.result(), share
            except crew.fatal as error:
                yield failure(piece, error), share

    for piece, share in pieces:
        if not isinstance(piece, Piece):
            yield piece, share
            continue
        running[crew.executor.submit(do_piece, work, piece)] = piece, share
        while len(running) >= crew.capacity():
            yield from collect()
    while running:
        crew.capacity()  # A lost crew may never answer for its last pieces.
        yield from collect()
