import os
import sys
from functools import partial

import pytest
from PIL import Image

from crackkeras.errors import InputError
from crackkeras.results import journal
from crackkeras.results.folder import read_records
from crackkeras.results.records import Run
from crackkeras.results.sources import Source
from crackkeras.survey.cluster import cluster
from crackkeras.survey.pieces import Piece, do_piece
from crackkeras.survey.predict import predict


def local_cluster(workers):
    from distributed import LocalCluster

    return LocalCluster(n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)


@pytest.mark.slow
def test_a_worker_killed_in_mid_run_loses_nothing(tmp_path, dark_bundle, draw_wall, write_video, monkeypatch):
    import psutil
    from distributed import Client

    (photos := tmp_path / "photos").mkdir()
    for top in range(60):
        Image.fromarray(draw_wall(top=top)).save(photos / f"{top}.png")
    write_video(photos / "clip.mp4", [draw_wall()] * 25)
    (photos / "bad.jpg").touch()
    run = partial(predict, [photos], model=dark_bundle)

    def loads():
        from crackkeras.survey.predictor import _on_this_worker

        return _on_this_worker.cache_info().misses

    with local_cluster(2) as workers, Client(workers, set_as_default=False) as client:
        victims = [next(iter(client.run(os.getpid).values()))]

        def append_and_kill(out, record, append=journal.append):
            append(out, record)
            if victims and record.image > "2":
                psutil.Process(victims.pop()).kill()

        monkeypatch.setattr(journal, "append", append_and_kill)
        tally = run(tmp_path / "there", cluster_address=workers.scheduler_address)
        assert max(client.run(loads).values()) == 1
    assert not victims and (tally.done, tally.failed) == (63, 1)
    run(tmp_path / "here")
    for path in [*(tmp_path / "here").glob("[md]*/**/*.*g"), tmp_path / "here/results.jsonl"]:
        assert (tmp_path / "there" / path.relative_to(tmp_path / "here")).read_bytes() == path.read_bytes()


@pytest.mark.slow
def test_a_piece_that_kills_every_worker_fails_alone(tmp_path):
    import dask

    from crackkeras.survey.runner import run_survey

    def work(piece, record):
        os._exit(1)

    with dask.config.set({"distributed.scheduler.allowed-failures": 0}), local_cluster(1) as workers:
        sources, crew = [Source(tmp_path / "a.jpg", "a.jpg")], cluster(workers.scheduler_address)
        assert run_survey(sources, tmp_path / "out", work, Run(model=None, settings={}), crew).failed == 1
    assert "KilledWorker" in next(read_records(tmp_path / "out")).error


def test_a_worker_without_the_shared_folder_fails_rather_than_keep_the_masks(tmp_path):
    record = do_piece(
        lambda piece, record: None, Piece(tmp_path / "elsewhere", Source(tmp_path / "a.jpg", "a.jpg"), "")
    )
    assert record.status == "failed" and "every worker must see it" in record.error


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"crackkeras\[cluster\]"), cluster("tcp://127.0.0.1:0"):
        pass
