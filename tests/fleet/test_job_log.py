# SPDX-License-Identifier: GPL-2.0-or-later
"""zffleet why --log: by the log alone, and joined with records."""
import gzip
import json

import pytest
from job_logs import LAUNCHERS, VERSIONS, Log, address
from job_records import Cluster
from simulation import HOUR, seconds, stamp

OOM = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"


@pytest.fixture
def why(zffleet, tmp_path):
    def run(log, cluster=None, *arguments, text=False, **keywords):
        data = log.text() if isinstance(log, Log) else log
        (tmp_path / "job.out").write_bytes(data.encode() if isinstance(data, str) else data)
        said = zffleet("why", "--log", tmp_path / "job.out", *["-"] * bool(cluster), *arguments,
                       *["--json"] * (not text), stdin=cluster.text([]) if cluster else "",
                       **{"TZ": "UTC"} | keywords)
        return said if text or keywords.get("status") else json.loads(said)
    return run


def cluster_of(hosts=4):
    return Cluster(hosts, until=2 * HOUR, step=1800)


def names(answer):
    return [(suspect.get("host"), suspect.get("device")) for suspect in answer["suspects"]]


def notes(answer):
    return " ".join(answer["notes"])


@pytest.mark.parametrize("version", VERSIONS)
def test_every_version_names_the_port_that_the_failures_share(why, version):
    # Until 2.9, a failure does not say which peer it was.
    old = version == "2.7.8"
    for n, roce in enumerate([True, False]):
        launcher = LAUNCHERS[(VERSIONS.index(version) + 3 * n) % len(LAUNCHERS)]
        log = Log(version, "INFO", launcher, roce, hosts=6).start(0).dead_port(900, 2, 3, old)
        answer = why(log)
        assert answer["answer"] == "yes", launcher
        assert names(answer)[0] == ("gpu002", None if old else "mlx5_3"), launcher
        assert old or len(names(answer)) == 1
        assert answer["log"]["timeout_s"] == pytest.approx(log.patience)


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_port_error_is_read_under_every_launcher(why, launcher):
    answer = why(Log("2.23.4", "WARN", launcher, roce=False).start(0).dead_port(900, 2, 3))
    assert names(answer)[0] == ("gpu002", "mlx5_3") and answer["answer"] == "yes"
    assert "went down" in answer["suspects"][0]["evidence"][0]


def test_gids_name_a_peer_without_info(why):
    assert names(why(Log("2.22.3").dead_port(900, 2, 3, says_so=False))) == [("gpu002", "mlx5_3")]


def test_the_peer_of_a_single_failure_comes_before_the_host_that_complains(why):
    log = Log(debug="INFO").start(0)
    log.completion(900, 1, 3, 2, torch=True)
    assert names(why(log)) == [("gpu002", "mlx5_3"), ("gpu001", "mlx5_3")]


def test_a_rail_is_not_assumed_where_the_gid_tells(why):
    log = Log(debug="INFO").start(0)
    for host, rail in [(0, 1), (1, 5), (3, 6)]:
        log.completion(900, host, rail, 2, peer_rail=3)
    log.completion(900, 2, 3, 0, peer_rail=1)
    assert names(why(log)) == [("gpu002", "mlx5_3")]


@pytest.mark.parametrize("version", ["2.21.5", "2.26.2"])
def test_ranks_that_gave_up_are_no_suspects(why, version):
    log = Log(version, "INFO", hosts=8).start(0).dead_port(900, 4, 3, says_so=False, torch=False)
    for host, peer in [(2, 3), (4, 3), (6, 5), (4, 5)]:
        for rail in 0, 1:
            log.completion(900 + 2 * log.patience + 1, host, rail, peer)
    assert names(why(log)) == [("gpu004", "mlx5_3")]


def test_without_nccl_debug_the_last_error_still_gives_an_address(why):
    answer = why(Log(debug="", hosts=8).dead_port(900, 2, 3))
    assert names(answer)[0] == (address(2), "mlx5_3") and answer["suspects"][0]["host_is_address"]
    assert "NCCL_DEBUG" in notes(answer)


def test_ucx_names_the_lid_that_the_failures_share(why):
    log = Log()
    for host in 0, 1, 3:
        log.ucx(900, host, 1, 703)
    assert names(why(log)) == [("LID 703", "mlx5_1")]


def test_paths_that_share_no_port_point_to_the_fabric(why):
    log = Log(debug="INFO", hosts=40).start(0, gpus=[3])
    for host in range(0, 40, 2):
        log.completion(900, host, 3, host + 1)
    answer = why(log)
    assert (answer["answer"], answer["suspects"]) == ("yes", []) and "switches" in answer["summary"]


def test_a_host_that_is_silent_on_every_rail_is_no_link(why):
    log = Log(debug="INFO").start(0)
    for rail in range(8):
        log.completion(900, 1, rail, 2)
        log.completion(900, 3, rail, 2)
    answer = why(log)
    assert (answer["answer"], answer["suspects"]) == ("unknown", [])
    assert "gpu002 stopped answering" in answer["summary"]


OWN_FAULTS = {
    "out of memory": lambda log: log.exception(900, 2, 3, OOM),
    "memory protection": lambda log: log.completion(900, 2, 3, 3, status=4),
    "not ready": lambda log: log.completion(900, 2, 3, 3, status=13),
    "RDMA request": lambda log: log.ucx(900, 2, 3, 9, syndrome=4),
    "CUDA error": lambda log: log.warn(900, 2, 3, "Cuda failure 'an illegal memory access'"),
    "exception": lambda log: log.exception(900, 2, 3, "ValueError: the loss is NaN"),
    "segmentation": lambda log: log.say(900, 0, 0,
                                        "srun: error: gpu002: task 19: Segmentation fault"),
}


@pytest.mark.parametrize("fault", OWN_FAULTS)
def test_a_fault_of_the_job_is_not_the_network_though_its_peers_time_out(why, fault):
    log = Log(debug="INFO").start(0)
    log.step(899)
    OWN_FAULTS[fault](log)
    for host in 1, 3:
        log.completion(931, host, 3, 2, torch=True)
        log.completion(931, host, 3, 2, status=5)
    log.watchdog(900, hosts=[0])
    answer = why(log)
    assert (answer["answer"], answer["suspects"]) == ("no", [])
    assert fault in answer["summary"] and "on gpu002" in answer["summary"]


@pytest.mark.parametrize("time, host", [(60, 2), (2999, 0), (3040, 2)])
def test_an_error_long_before_or_elsewhere_or_after_does_not_hide_a_dead_link(why, time, host):
    log = Log(debug="INFO").start(0)
    log.step(time - 1)
    log.exception(time, host, 3, OOM)
    for step in range(100, 3000, 50):
        log.step(step)
    for own in 1, 3:
        log.completion(3030, own, 3, 2)
    answer = why(log)
    assert answer["answer"] == "yes" and names(answer) == [("gpu002", "mlx5_3")]


def test_a_flap_that_the_job_survived_is_no_suspect(why):
    log = Log()
    log.event(100, 1, 5, "port error")
    log.event(102, 1, 5, "port active")
    log.watchdog(3000)
    answer = why(log)
    assert (answer["answer"], answer["suspects"]) == ("unknown", [])
    assert "1 other link-down" in notes(answer)


def test_a_requeued_job_is_judged_by_its_last_failure(why):
    log = Log(debug="INFO").start(0).dead_port(900, 1, 2).start(1200).dead_port(5000, 3, 6)
    assert names(why(log)) == [("gpu003", "mlx5_6")] and "--until" in notes(why(log))
    assert names(why(log, None, "--until", stamp(2000))) == [("gpu001", "mlx5_2")]


def test_the_timeout_is_the_one_that_was_set(why):
    log = Log(debug="INFO").start(0)
    log.info(0, 0, 0, "NCCL_IB_TIMEOUT set by environment to 22.")
    assert why(log)["log"]["timeout_s"] == pytest.approx(120.26, abs=0.01)


def test_a_host_that_started_without_a_rail_is_noted(why):
    log = Log(debug="INFO").start(0, without=[(2, 3)])
    assert "gpu002 started without mlx5_3" in notes(why(log))


def test_a_log_of_each_process_reads_like_one_of_all(ask, tmp_path):
    log = Log("2.22.3", "INFO").start(0).dead_port(900, 2, 3, False, False)
    for host in range(4):
        (tmp_path / str(host)).write_text("".join(
            line for line in log.text().splitlines(True) if f"gpu00{host}:" in line))
    arguments = [word for host in range(4) for word in ("--log", tmp_path / str(host))]
    assert names(ask("why", *arguments)) == [("gpu002", "mlx5_3")]


def test_a_saved_or_pasted_log_reads_like_a_clean_one(why):
    text = Log(debug="INFO", launcher="srun").start(0).dead_port(900, 2, 3).text()
    clean = why(text)
    for saved in [text.replace("\n", "\r\n"), text.replace("\n", "\r"), text.encode("utf-16"),
                  text.encode("utf-8-sig"), text.rstrip(),
                  b"\0" * 5000 + b"\xff\xfe\n" + text.encode(),
                  "".join(f"> \033[31m{line}\033[0m\n" for line in text.splitlines())]:
        assert why(saved) == clean


def test_no_phrase_is_lost_between_two_chunks(why):
    log = Log("2.22.3")
    log.completion(0, 1, 3, 2)
    line = log.text().strip()
    for edge in 272 * 1024, 280 * 1024:
        for before in 75, 80, 85, 200:
            answer = why("x" * (edge - before) + "\n" + line + "\n" + "y" * 3000)
            assert names(answer) == [(address(2), "mlx5_3"), ("gpu001", "mlx5_3")]


def test_what_is_not_a_log_is_never_a_no(why, zffleet, tmp_path):
    for text in "", "step 1 loss 2.3\n", "slurmstepd: error: *** JOB 7 DUE TO TIME LIMIT ***\n":
        assert why(text)["answer"] == "unknown"
    assert "job.out is compressed" in why(gzip.compress(b"NCCL"), status=1)
    assert "is a directory" in zffleet("why", "--log", tmp_path, status=1)
    assert "only one of the files" in zffleet("why", "--log", "-", "-", status=2)


def test_the_lines_of_real_reports(why, captures):
    lines = (captures / "job-log-lines.txt").read_text().splitlines(True)
    assert names(why(lines[0])) == [("gpu057", None)]
    assert names(why(lines[3])) == [("198.51.100.5", "mlx5_10"), ("gpu002", "mlx5_10")]
    assert why(lines[4] + lines[5])["answer"] == "no"
    assert names(why(lines[6] + lines[7])) == [("gpu040", "mlx5_1")]
    assert "gpu028" not in json.dumps(why("".join(lines))["suspects"])


def test_the_log_and_the_records_are_joined(why):
    cluster = cluster_of(5)
    cluster[2, 3].episode(3000, length=41)
    cluster[4, 1].flap(3010, 60)
    cluster[0, 6].flap(3010)
    log = Log(debug="INFO").start(0).dead_port(3000, 2, 3, says_so=False)
    answer = why(log, cluster)
    assert (answer["answer"], answer["hosts"], names(answer)) == ("yes", 4, [("gpu002", "mlx5_3")])
    assert ("Yes: gpu002 mlx5_3 was down for 41 s, longer than NCCL's 30 s, from 2026-03-01 "
            "00:50:00; likeliest cause: dirty connector.") in why(log, cluster, text=True)


@pytest.mark.parametrize("hours", [0, 8, -7, 5.5])
def test_a_hang_began_long_before_the_watchdog_in_whatever_zone(why, hours):
    cluster = cluster_of()
    cluster[2, 3].flap(3000, 41)
    cluster[1, 1].flap(3400)
    log = Log(debug="", zone_hours=hours)
    log.watchdog(3001)
    assert why(log)["answer"] == "unknown" and "NCCL_DEBUG" in notes(why(log))
    answer = why(log, cluster)
    assert (answer["answer"], names(answer)) == ("yes", [("gpu002", "mlx5_3")])
    assert seconds(answer["log"]["began"]) == pytest.approx(3001, abs=0.1)
    assert ("taken to be UTC" in notes(answer)) == bool(hours)


def test_a_brief_flap_as_a_job_hangs_is_a_suspect_but_no_yes(why):
    log, cluster = Log(debug=""), cluster_of()
    log.watchdog(900)
    cluster[2, 3].flap(901, 0.04)
    answer = why(log, cluster)
    assert (answer["answer"], names(answer)) == ("unknown", [("gpu002", "mlx5_3")])


def test_the_peers_of_a_crashed_rank_are_no_suspects_when_they_give_up_in_turn(why):
    log = Log("2.12.12", "INFO", "mpirun", hosts=6).start(0)
    log.exception(900, 3, 6, OOM)
    log.completion(901, 2, 6, 3)
    log.completion(903, 1, 6, 2)
    assert (why(log)["answer"], why(log)["suspects"]) == ("no", [])


def test_a_hang_without_a_fault_is_a_no_only_if_all_was_seen(why):
    cluster, log = cluster_of(), Log(debug="INFO").start(0)
    cluster[1, 1].flap(2000)
    log.watchdog(3000)
    answer = why(log, cluster)
    assert (answer["answer"], answer["suspects"], len(answer["earlier"])) == ("no", [], 1)
    assert why(log, cluster_of(3))["answer"] == "unknown"
    # An hour later, it would be the cause in the next zone.
    cluster[2, 2].flap(3000 + HOUR - 40, 41)
    assert why(log, cluster)["answer"] == "unknown"


@pytest.mark.parametrize("debug, roce", [("WARN", False), ("", True), ("", False)])
def test_records_name_the_host_behind_an_address(why, debug, roce):
    cluster, log = cluster_of(), Log(debug=debug, roce=roce)
    cluster[2, 3].flap(3000, 41)
    log.completion(3030, 1, 3, 2, torch=True)
    assert names(why(log, cluster)) == [("gpu002", "mlx5_3")]


def test_a_log_without_times_is_placed_by_its_suspect(why):
    cluster = cluster_of()
    cluster[2, 3].flap(3000, 41)
    cluster[2, 3].flap(5000)
    cluster[0, 0].flap(6000, 100)
    answer = why(Log("2.21.5", "INFO").start(0).dead_port(3000, 2, 3, False, False), cluster)
    assert names(answer) == [("gpu002", "mlx5_3")] and "no times" in notes(answer)
    assert "41 s, longer than NCCL's 7.5 s" in answer["summary"]


def test_it_says_when_the_log_and_the_records_disagree(why):
    cluster, log = cluster_of(), Log(debug="INFO").start(0).dead_port(3000, 2, 3, says_so=False)
    answer = why(log, cluster)
    assert (answer["answer"], answer["disagree"]) == ("unknown", True)
    cluster[0, 5].flap(3000, 41)
    answer = why(log, cluster)
    assert answer["disagree"] and names(answer) == [("gpu000", "mlx5_5"), ("gpu002", "mlx5_3")]

    log = Log(debug="INFO").start(0)
    log.completion(3030, 1, 3, 2, status=4)
    assert why(log, cluster_of())["answer"] == "no"
    answer = why(log, cluster)
    assert answer["answer"] == "unknown" and "disagree" in answer["summary"]


def test_a_link_that_loses_frames_can_kill_without_a_down(why):
    cluster = Cluster(until=HOUR)
    cluster[2, 3].strain("fec_uncorrectable_blocks", 5000, 2990, 3100)
    answer = why(Log(debug="INFO").start(0).dead_port(3000, 2, 3, says_so=False), cluster)
    assert answer["answer"] == "yes" and "stayed up, but lost about" in answer["summary"]


def test_the_jobs_on_the_ports_give_a_log_its_hosts_and_a_pod_its_node(why):
    cluster, log = cluster_of(), Log(roce=False)
    for host in range(3):
        cluster[host, 3].use(100, 4000, 48213)
    cluster[3, 3].flap(3000, 41)
    log.completion(3030, 1, 3, 2)
    answer = why(log, cluster)
    assert answer["hosts"] == 3 and "gpu003" not in json.dumps(answer)

    cluster = cluster_of()
    for host in range(4):
        cluster[3 - host, 3].use(100, 4000, {"scheduler": "kubernetes", "id": f"u{host}",
                                             "name": f"ml/worker-{host}"})
    cluster[1, 3].flap(3000, 41)
    text = Log(debug="INFO").start(0).dead_port(3000, 2, 3).text().replace("gpu00", "worker-")
    assert names(why(text, cluster)) == [("gpu001", "mlx5_3")]
