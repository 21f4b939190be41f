# SPDX-License-Identifier: GPL-2.0-or-later
"""zffleet why, for a job that was slow, and for the runs of a job."""
import json
import random
from datetime import datetime, timezone

import pytest
from job_records import PCIE, Cluster, step_rows, steps_csv
from simulation import HOUR, START, seconds, span

SLOW_LINKS = {
    "speed": lambda link, since: link.describe(since, speed_mbps=200000, lane_count=2),
    "pcie": lambda link, since: link.describe(since, pcie=PCIE | {"width": 8}),
    "ber": lambda link, since: link.strain("fec_ber", 2e-4, since),
    "lost-frames": lambda link, since: link.strain("rx_crc_errors", 40, since),
    "retries": lambda link, since: link.strain("rdma_retries", 300, since),
    "pauses-sent": lambda link, since: link.strain("pfc_tx_pauses", 70000, since),
    "congestion-notices": lambda link, since: link.strain("rdma_cnp_handled", 50000, since),
}


def cluster_of(hosts=4, rails=4):
    return Cluster(hosts, rails, until=HOUR, step=120)


def names(answer):
    return [(suspect["host"], suspect["device"]) for suspect in answer["suspects"]]


@pytest.fixture
def why(ask):
    return lambda cluster, since=1800, until=3000: ask("why", "-", *span(since, until),
                                                       stdin=cluster.text())


@pytest.fixture
def with_steps(zffleet, tmp_path):
    def run(steps, cluster, *arguments, text=False, **keywords):
        (tmp_path / "steps").write_bytes(steps.encode() if isinstance(steps, str) else steps)
        said = zffleet("why", "--steps", tmp_path / "steps", "-", *arguments,
                       *["--json"] * (not text), stdin=cluster.text(), TZ="UTC", **keywords)
        return said if text or keywords else json.loads(said)
    return run


def rows_of(slow=(1800, HOUR, 3), **keywords):
    return step_rows(random.Random(1), 3400, slow, **keywords)


@pytest.mark.parametrize("kind", SLOW_LINKS)
def test_the_slow_link_comes_before_those_that_it_holds_up(why, with_steps, kind):
    cluster = cluster_of()
    SLOW_LINKS[kind](cluster[2, 3], 1800)
    for host in (1, 3) if kind != "congestion-notices" else ():
        cluster[host, 3].strain("pfc_rx_pauses", 5000, 1800)
    for link in cluster.links.values():
        link.strain("rdma_cnp_handled", 200)
    for answer in why(cluster), with_steps(steps_csv(rows_of()), cluster):
        assert answer["answer"] == "yes" and names(answer)[0] == ("gpu002", "mlx5_3")
        assert (answer["slow"][0]["kind"], answer["slow"][0]["scope"]) == (kind, "link")
    assert why(cluster, 600, 1500)["answer"] == "no"


@pytest.mark.parametrize("trouble, headline", [
    *((kind, "Yes: ") for kind in SLOW_LINKS), ("one error", "Hardly: "), ("earlier", "No: ")])
def test_the_host_says_the_same_as_the_fleet(why, start_daemon, trouble, headline):
    cluster, daemon = Cluster(1, 4, until=HOUR), start_daemon()
    if trouble in SLOW_LINKS:
        SLOW_LINKS[trouble](cluster[0, 3], 1800)
    elif trouble == "earlier":
        cluster[0, 3].flap(1200, 41)
    else:
        cluster[0, 3].strain("rx_crc_errors", 1, 2000, 2001)
    daemon.zfctl("import", "-", stdin=cluster.text())
    [own], fleets = daemon.records("why", *span(1800, 3000)), why(cluster)
    assert (own["answer"], own.get("trouble")) == (fleets["answer"], fleets.get("trouble"))
    assert [(slow["port"], slow["summary"]) for slow in own["slow"]] == [
        (slow["port"], slow["summary"]) for slow in fleets["slow"]]
    assert [port["port"] for port in own["ports"] + own.get("earlier", [])
            if port["answer"] == "yes"] == ["eth3"]
    assert daemon.zfctl("why", *span(1800, 3000)).splitlines()[1].startswith(headline)
    assert daemon.records("why", "eth0", *span(1800, 3000))[0]["answer"] == "no"


def test_figures_are_those_of_the_counters(why):
    cluster = cluster_of()
    cluster[2, 3].strain("pfc_tx_pauses", 70000, 1800)
    for link in cluster.links.values():
        link.strain("pfc_tx_pauses", 40)
    [slow] = why(cluster, 2040, 3000)["slow"]
    assert (slow["value"], slow["usual"], slow["for_s"]) == pytest.approx((70000, 40, 960), 0.06)


def test_a_link_that_was_always_slow_is_held_against_its_namesakes_and_siblings(why):
    for hosts, rails in (4, 1), (1, 4):
        cluster = cluster_of(hosts, rails)
        cluster[0, 0].records[0]["speed_mbps"] = 100000
        assert "ran at 100G in place of 400G" in why(cluster)["slow"][0]["summary"]


def test_front_end_ports_and_hosts_of_another_kind_are_not_slow(why):
    cluster = cluster_of(4, 7)
    for (host, rail), link in cluster.links.items():
        if rail >= 4:
            link.records[0] |= {"speed_mbps": 100000 if rail > 4 else 25000,
                                "module": link.module | {"part": "SR4" if rail > 4 else "SR"}}
        elif host == 3:
            link.records[0]["speed_mbps"] = 200000
    answer = why(cluster)
    assert (answer["answer"], answer["slow"]) == ("no", [])


def test_a_port_that_the_job_did_not_use_is_no_suspect(why):
    cluster = cluster_of()
    SLOW_LINKS["speed"](cluster[2, 3], 100)
    for rail in range(3):
        cluster[2, rail].use(1000, 3300, 7)
    assert why(cluster)["suspects"] == []


@pytest.mark.parametrize("rails, scope", [(range(4), "shared"), ([1], "rail")])
def test_congestion_that_many_share_blames_no_link(why, zffleet, rails, scope):
    cluster, chance = cluster_of(6), random.Random(2)
    for host in range(6):
        for rail in rails:
            cluster[host, rail].strain("pfc_rx_pauses", chance.uniform(10000, 40000))
    answer = why(cluster)
    assert (answer["answer"], answer["trouble"], answer["suspects"]) == ("yes", "congestion", [])
    assert [slow["scope"] for slow in answer["slow"]] == [scope]
    assert "no one of them is to blame" in zffleet("why", "-", *span(1800, 3000),
                                                   stdin=cluster.text())
    cluster[3, 1].strain("pfc_rx_pauses", 900000)
    assert names(why(cluster)) == [("gpu003", "mlx5_1")]


def test_the_busiest_of_many_links_is_no_suspect(why):
    cluster, chance = Cluster(100, 4, until=HOUR, step=600), random.Random(3)
    for link in cluster.links.values():
        link.strain("rdma_cnp_handled", chance.lognormvariate(5, 1))
    assert why(cluster)["suspects"] == []


def test_several_signs_of_being_held_up_do_not_outweigh_the_cause(why):
    cluster = cluster_of(8)
    cluster[2, 3].strain("rdma_retries", 14)
    for metric, rate in ("rdma_retries", 6), ("pfc_rx_pauses", 30000), ("rdma_cnp_handled", 30000):
        cluster[1, 3].strain(metric, rate)
    assert names(why(cluster)) == [("gpu002", "mlx5_3"), ("gpu001", "mlx5_3")]


def test_what_is_too_weak_or_too_brief_is_told_but_is_no_yes(why):
    cluster = cluster_of()
    cluster[0, 0].strain("fec_ber", 2e-5)
    cluster[1, 1].strain("pfc_rx_pauses", 9000, 2099, 2339)
    answer = why(cluster, 200, 3400)
    assert (answer["answer"], answer["suspects"], len(answer["slow"])) == ("no", [], 2)


@pytest.mark.parametrize("metric, count, headline", [
    ("rx_crc_errors", 1, "Hardly: "),
    ("rx_crc_errors", 500, "Yes: no down is recorded, but frames"),
    ("rdma_retries_exceeded", 1, "Yes: no down is recorded")])
def test_one_crc_error_has_not_the_headline_of_an_outage(zffleet, metric, count, headline):
    cluster = Cluster(1, 2, until=HOUR)
    cluster[0, 1].strain(metric, count, 2000, 2001)
    said = zffleet("why", "-", *span(1800, 3000), stdin=cluster.text([metric]))
    assert said.splitlines()[1].startswith(headline)


def test_a_no_mentions_a_fault_shortly_before(why, zffleet):
    cluster = cluster_of()
    cluster[2, 3].episode(1200, length=41)
    answer = why(cluster)
    assert answer["answer"] == "no" and [each["host"] for each in answer["earlier"]] == ["gpu002"]
    said = zffleet("why", "-", *span(1800, 3000), stdin=cluster.text())
    assert "a fault in the hour before" in said and "gpu002 eth3: 1 unplanned down" in said


@pytest.mark.parametrize("slow, since, ended", [
    ((1800, HOUR, 3), 1800, False), ((1800, HOUR, 1.15), 1800, False),
    ((1800, 2100, 2), 1800, True),
    (lambda time: 1 + min(max(time - 1800, 0), 300) / 150, 1830, False)])
def test_the_time_of_a_slowdown_is_found_among_checkpoints(with_steps, slow, since, ended):
    found = with_steps(steps_csv(rows_of(slow, noise=0.04, checkpoint=50)), cluster_of(1, 1))
    assert seconds(found["slowdown"]["since"]) == pytest.approx(since, abs=45)
    assert found["slowdown"].get("ended", False) == ended


def test_a_job_that_did_not_slow_is_said_not_to(with_steps):
    answer = with_steps(steps_csv(rows_of(None, noise=0.1, checkpoint=50)), cluster_of(1, 1))
    assert "slowdown" not in answer and "did not slow down" in answer["notes"][0]


def test_it_says_plainly_when_no_link_explains_it(with_steps):
    cluster, steps = cluster_of(), steps_csv(rows_of())
    SLOW_LINKS["speed"](cluster[0, 0], 30)
    SLOW_LINKS["retries"](cluster[1, 1], 0)
    SLOW_LINKS["pauses-sent"](cluster[2, 2], 2700)
    cluster[3, 3].flap(1810)
    answer = with_steps(steps, cluster)
    assert (answer["answer"], answer["suspects"]) == ("no", [])
    assert [slow["unrelated"] for slow in answer["slow"]] == [True] * 3
    assert "No: no link explains it." in with_steps(steps, cluster, text=True)
    assert with_steps(steps, cluster, "--hosts", "gpu[000-004]")["answer"] == "unknown"


def test_one_long_step_is_held_against_the_downs(with_steps):
    cluster = cluster_of()
    rows = rows_of(lambda time: 12 if 1800 <= time < 1803 else 1)
    cluster[2, 3].flap(1803, 20)
    answer = with_steps(steps_csv(rows), cluster)
    assert answer["slowdown"]["stall"] and names(answer) == [("gpu002", "mlx5_3")]


def test_the_plot_has_the_steps_and_the_link_on_one_axis(with_steps):
    cluster = cluster_of()
    SLOW_LINKS["retries"](cluster[2, 3], 1800)
    lines = with_steps(steps_csv(rows_of()), cluster, text=True, LC_ALL="C").splitlines()
    top = lines[lines.index("Seconds for a step") + 2]
    strain = lines[lines.index("gpu002 mlx5_3") + 1]
    mark = next(line for line in lines if line.strip() == "^").index("^")
    assert strain.split("|")[0].strip() == "retries"
    assert abs(top.index("#", 25) - mark) <= 1 and abs(strain.index("#") - mark) <= 2


def when(time, form):
    return datetime.fromtimestamp(START + time, timezone.utc).strftime(form)


FORMS = {
    "bare": ("", lambda n, t, s: f"{START + t:.0f} {s}"),
    "tensorboard": ("Wall time,Step,Value", lambda n, t, s: f"{START + t},{n},{s}"),
    "wandb": ('"Step","_timestamp","a - step_time","a - step_time__MIN","a - loss"',
              lambda n, t, s: f'"{n}","{(START + t) * 1000:.0f}","{s}","{s}","2.5"'),
    "pandas": (",timestamp,duration_ms",
               lambda n, t, s: f"{n},{when(t, '%F %T.%f+00:00')},{s * 1000}"),
    "grafana": ('sep=,\n"Time","trainer"', lambda n, t, s: f"{when(t, '%F %T')},{s:.3f} s"),
    "excel": ("Time,Seconds", lambda n, t, s: f"{when(t, '%-m/%-d/%Y %-I:%M:%S %p')},{s}"),
    "german": ("Zeit;Dauer", lambda n, t, s: f"{when(t, '%d.%m.%Y %T')};{s:.3f}".replace(
        f"{s:.3f}", f"{s:.3f}".replace(".", ","))),
    "named": ("time,seconds", lambda n, t, s: f"{when(t, '%d %b %Y %T')},{s}"),
    "tabs": ("time\tsec/step\ttokens/s", lambda n, t, s: f"{when(t, '%FT%TZ')}\t{s}\t{1e5 / s}"),
}


@pytest.mark.parametrize("form", FORMS)
def test_step_times_as_people_export_them(with_steps, form):
    heading, row = FORMS[form]
    text = "\r\n".join([heading, *(row(n, *each) for n, each in enumerate(rows_of()))])
    encoding = {"tabs": "utf-16", "excel": "utf-8-sig"}.get(form, "utf-8")
    answer = with_steps(text.encode(encoding), cluster_of(1, 1))
    slowdown = answer["slowdown"]
    assert any("month first" in note for note in answer["notes"]) == (form == "excel")
    assert seconds(slowdown["since"]) == pytest.approx(1800, abs=4)
    assert (slowdown["before_s"], slowdown["after_s"]) == pytest.approx((2, 6), rel=0.01)


@pytest.mark.parametrize("text, words", [
    ("step,seconds\n1,2.0\n", "no row has both a date"), ("", "no row has both a date"),
    (f"{START},1.5,2.5\n", "2 columns could hold"), (f"{START},1.5\n", "at least 8 steps"),
    ("x" * 70000, "line 1: it is longer than 64 KiB")], ids=range(5))
def test_step_times_that_cannot_be_read_are_refused(with_steps, text, words):
    assert words in with_steps(text, cluster_of(1, 1), status=1)


def test_the_inspector_gives_the_times_and_the_hosts(with_steps):
    def line(host, time, length, size):
        return json.dumps({
            "header": {"id": "0x1", "rank": host, "n_ranks": 3, "nnodes": 3},
            "metadata": {"dump_timestamp_us": round((START + time) * 1e6),
                         "hostname": f"gpu00{host}"},
            "coll_perf": {"coll": "AllReduce", "coll_msg_size_bytes": size,
                          "coll_exec_time_us": round(length * size / 1e4)}}) + "\n"

    cluster = cluster_of()
    for host in 2, 3:
        SLOW_LINKS["speed"](cluster[host, 3], 1800)
    text = "".join(line(host, *row, size) for host in range(3) for row in rows_of(seconds=10)
                   for size in (2 ** 20, 2 ** 30))
    answer = with_steps(text + '{"header": {"id', cluster)
    assert answer["hosts"] == 3 and names(answer) == [("gpu002", "mlx5_3")]
    assert "DUMP_THREAD_INTERVAL" in with_steps(line(0, 9, 1, 9000) * 20, cluster, status=1)


SACCT = """#!/usr/bin/python3
import sys
rows = {rows!r}
options = dict((word + "=").split("=")[:2] for word in sys.argv[1:])
rows = [dict(zip(["JobID", "State", "Start", "End", "NodeList"], row)) for row in rows
        if row[0].startswith(options["--jobs"])
        and not ("--allocations" in options and "." in row[0])]
for row in rows:
    if row["State"] != "REQUEUED" or "--duplicates" in options:
        print(*(row[key] for key in options["--format"].split(",")), sep="|")
"""


@pytest.mark.parametrize("job, rows, runs", [
    ("7", [("7", "REQUEUED", 600, 1300, "gpu[001-002]"), ("7", "COMPLETED", 2400, 3000, "gpu003")],
     [("yes", 2), ("no", 1)]),
    ("7", [("7", "REQUEUED", 600, 1300, "gpu002"), ("7", "PENDING", None, None, "None assigned")],
     [("yes", 1)]),
    ("7", [("7", "RESIZING", 600, 1100, "gpu[001-002]"), ("7", "FAILED", 1100, 3000, "gpu001")],
     [("no", 2), ("no", 1)]),
    ("7", [("7+0", "FAILED", 600, 1300, "gpu000"), ("7+1", "FAILED", 600, 1301, "gpu002")],
     [("yes", 2)]),
    ("7.1", [("7", "FAILED", 0, 3000, "gpu[000-003]"), ("7.1", "FAILED", 900, 1300, "gpu002")],
     [("yes", 1)])])
def test_each_run_of_a_job_is_examined_with_its_own_hosts(ask, tmp_path, job, rows, runs):
    (tmp_path / "sacct").write_text(SACCT.format(rows=[
        (name, state, *("Unknown" if time is None else START + time for time in times), nodes)
        for name, state, *times, nodes in rows]))
    (tmp_path / "sacct").chmod(0o755)
    cluster = cluster_of()
    cluster[2, 3].flap(1200, 41)
    cluster[3, 0].flap(1250, 41)
    answer = ask("why", "--job", job, "-", stdin=cluster.text(), PATH=str(tmp_path))
    assert [(run["answer"], run["hosts"]) for run in answer["runs"]] == runs
    assert answer["answer"] == runs[0][0]
    assert [each["host"] for each in answer["findings"]] == ["gpu002"] * (runs[0][0] == "yes")


def test_a_job_is_found_by_its_ports_without_slurm(ask, zffleet, tmp_path):
    cluster = cluster_of()
    for host in 1, 2:
        cluster[host, 3].use(600, 1300, 48213)
        cluster[host - 1, 0].use(2400, 3000, {"scheduler": "kubernetes", "id": f"u{host}",
                                              "name": f"ml/worker-{host}"})
    cluster[0, 3].use(600, 1300, 4821)
    cluster[3, 3].use(2400, 3000, 48213)
    cluster[2, 3].flap(1200, 41)
    keywords = {"stdin": cluster.text(), "PATH": str(tmp_path)}
    for job, runs in [(48213, [("yes", 2), ("no", 1)]), ("ml/worker-*", [("no", 2)]),
                      ("worker-1", [("no", 1)])]:
        answer = ask("why", "--job", job, "-", **keywords)
        assert [(run["answer"], run["hosts"]) for run in answer["runs"]] == runs
    assert "cannot find job 482" in zffleet("why", "--job", 482, "-", status=1, **keywords)
