//! A campaign that is killed, suspended, short of disk or run twice at once.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::time::Duration;

use crate::common::{PYTHON, Run, STDFUZZ, Scratch, eventually, skip};
use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use rustix::process::{Pid, Signal, kill_process};

/// Killed when it is dropped, so that a failed test leaves none running.
struct Campaign(Option<Child>);

impl Campaign {
    fn start(scratch: &Scratch, arguments: &str) -> Self {
        let mut command = scratch.command(STDFUZZ);
        command.args(["fuzz", "--time", "forever", "--json", "--python", &PYTHON]);
        // Under `nohup`, a campaign would inherit that SIGHUP is ignored.
        // SAFETY: `signal` may be called between fork and exec.
        unsafe {
            command.pre_exec(|| {
                libc::signal(libc::SIGHUP, libc::SIG_DFL);
                Ok(())
            });
        }
        let log = fs::File::create(scratch.path("log")).unwrap();
        Self(command.args(arguments.split(' ')).stdout(Stdio::piped()).stderr(log).spawn().ok())
    }

    fn id(&self) -> u32 {
        self.0.as_ref().unwrap().id()
    }

    fn end(mut self, with: Signal) -> Run {
        signal(self.id(), with);
        let child = self.0.as_mut().unwrap();
        let stdout = child.stdout.take().unwrap();
        let reading = std::thread::spawn(|| std::io::read_to_string(stdout).unwrap());
        eventually(|| child.try_wait().unwrap().is_some());
        let run = self.0.take().unwrap().wait_with_output().unwrap().into();
        Run { stdout: reading.join().unwrap(), ..run }
    }
}

impl Drop for Campaign {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}

fn signal(process: u32, signal: Signal) {
    let _ = kill_process(Pid::from_raw(process as i32).unwrap(), signal);
}

fn signal_all(processes: &[u32], sent: Signal) {
    for &process in processes {
        signal(process, sent);
    }
}

fn descendants(process: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let lists: String =
        threads.filter_map(|it| fs::read_to_string(it.path().join("children")).ok()).collect();
    let children = lists.split_whitespace().map(|child| child.parse().unwrap());
    children.flat_map(|child| [vec![child], descendants(child)].concat()).collect()
}

fn is_alive(process: u32) -> bool {
    fs::read_to_string(format!("/proc/{process}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

/// The folders of its `chroot` and Landlock jails, which it holds open.
fn jail_folders(process: u32) -> Vec<PathBuf> {
    let files = fs::read_dir(format!("/proc/{process}/fd")).unwrap();
    let files = files.filter_map(|file| fs::read_link(file.ok()?.path()).ok());
    files.filter(|it| it.to_string_lossy().contains("stdfuzz-jail-")).collect()
}

/// The corpus entries, and each finding's files.
fn stored(scratch: &Scratch) -> BTreeSet<PathBuf> {
    let walk =
        |area, depth| walkdir::WalkDir::new(scratch.path(area)).min_depth(depth).max_depth(depth);
    let paths = walk("corpus", 2)
        .into_iter()
        .chain(walk("crashes", 3))
        .flatten()
        .map(walkdir::DirEntry::into_path);
    paths
        .filter(|it| !it.to_string_lossy().contains("/.unfinished-") && !it.ends_with("replaced"))
        .collect()
}

fn execs(scratch: &Scratch, out: &str) -> u64 {
    let run = scratch.stdfuzz(&format!("status --json --out {out}"));
    let is_running = run.code == 0 && run.json()["state"] == "running";
    if is_running { run.json()["stats"]["execs"].as_u64().unwrap() } else { 0 }
}

/// The machine's python3 may have a real hang or crash. What a signal caused would not replay.
fn assert_none_came_from_outside(scratch: &Scratch, run: &Run) {
    let signs =
        ["kills the interpreter", "does not finish", "KeyboardInterrupt", "\"unconfirmed\""];
    for finding in run.findings() {
        if signs.iter().any(|words| finding.to_string().contains(words)) {
            let folder = finding["path"].as_str().unwrap();
            let again = scratch.stdfuzz(&format!("replay {folder} --json")).findings();
            assert!(again.iter().any(|it| it["id"] == finding["id"]), "{finding}");
        }
    }
}

#[test]
fn a_worker_that_replaces_another_does_not_see_an_edit() {
    let scratch = Scratch::new();
    scratch.write("own.py", "import beside\ndef fuzz_it(data):\n    return beside.read(data)\n");
    scratch.write("beside.py", "def read(data):\n    return len(data)\n");
    let campaign = Campaign::start(&scratch, "own.py --jobs 1");
    eventually(|| execs(&scratch, ".") > 100);

    scratch.write("beside.py", "def read(data):\n    raise LookupError\n");
    signal_all(&descendants(campaign.id()), Signal::TERM);
    // The first new count may be from before the signal.
    for _ in 0..2 {
        let before = execs(&scratch, ".");
        eventually(|| execs(&scratch, ".") > before);
    }

    assert_eq!(campaign.end(Signal::TERM).exits(0).findings().len(), 0);
}

#[test(slow)]
fn twenty_kills_lose_nothing_and_leave_nothing() {
    let scratch = Scratch::new();
    let mut random = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    scratch.stdfuzz("fuzz zip --runs 400 --jobs 1 --seed 1").exits(0);
    let has_landlock = scratch.stdfuzz("fuzz zip --runs 1 --jobs 1 --jail landlock").code == 0;
    for round in 0..10 {
        let before = stored(&scratch);
        let jail = if has_landlock && round % 3 == 0 { " --jail landlock" } else { "" };
        let campaign = Campaign::start(&scratch, &format!("zip --jobs 2 --seed {round}{jail}"));
        let mut pause = || std::thread::sleep(Duration::from_millis(random.next_u64() % 1200));
        let mut workers = Vec::new();
        // Until then its child is the interpreter, being asked what it is.
        eventually(|| fs::read_to_string(scratch.path("log")).unwrap().contains("jail:"));
        pause();
        eventually(|| {
            workers = descendants(campaign.id());
            workers.retain(|it| {
                fs::read(format!("/proc/{it}/cmdline"))
                    .is_ok_and(|it| !it.ends_with(b"__janitor\0"))
            });
            !workers.is_empty()
        });
        signal(workers[round % workers.len()], Signal::KILL);
        pause();
        let (workers, folders) = (descendants(campaign.id()), jail_folders(campaign.id()));
        assert_eq!(
            campaign.end(Signal::KILL).code,
            -1,
            "{:?}",
            fs::read_to_string(scratch.path("log"))
        );
        eventually(|| {
            !workers.iter().any(|&it| is_alive(it)) && !folders.iter().any(|it| it.exists())
        });
        assert!(stored(&scratch).is_superset(&before));
    }
    assert!(!fs::read_to_string("/proc/self/mounts").unwrap().contains("stdfuzz"));
    assert_eq!(scratch.stdfuzz("status --json").json()["state"], "interrupted");
    let run = scratch.stdfuzz("fuzz zip --runs 1000 --jobs 1 --json").exits(0);
    assert!(!run.stderr.contains("warning"), "{}", run.stderr);
    assert!(!run.findings().is_empty());
    assert_none_came_from_outside(&scratch, &run);
}

#[test]
fn a_suspend_or_a_signal_to_the_workers_makes_no_finding() {
    let scratch = Scratch::new();
    let campaign = Campaign::start(&scratch, "zlib --jobs 1 --seed 1");
    eventually(|| execs(&scratch, ".") > 0);
    for sent in [Signal::TERM, Signal::INT, Signal::HUP, Signal::KILL] {
        signal_all(&descendants(campaign.id()), sent);
        std::thread::sleep(Duration::from_millis(400));
    }
    let all = [descendants(campaign.id()), vec![campaign.id()]].concat();
    signal_all(&all, Signal::STOP);
    // Longer than a worker may take to answer.
    std::thread::sleep(Duration::from_secs(3));
    signal_all(&all, Signal::CONT);
    let resumed_at = execs(&scratch, ".");
    eventually(|| execs(&scratch, ".") > resumed_at);
    let run = campaign.end(Signal::HUP).exits(0);
    assert_none_came_from_outside(&scratch, &run);
}

#[test]
fn one_out_takes_one_campaign_and_two_do_not_meet() {
    let scratch = Scratch::new();
    let first = Campaign::start(&scratch, "zlib --jobs 1 --out first");
    eventually(|| execs(&scratch, "first") > 0);
    for command in ["fuzz gzip --runs 1", "cmin"] {
        let refused = scratch.stdfuzz(&format!("{command} --out first")).exits(2);
        assert!(refused.stderr.contains("another campaign is running"), "{refused:?}");
    }
    let other = |out| {
        let run =
            scratch.stdfuzz(&format!("fuzz zlib --runs 200 --jobs 1 --seed 1 --json --out {out}"));
        run.exits(0).json()["stats"]["corpus"].clone()
    };
    let beside = other("beside");
    let summary = first.end(Signal::TERM).exits(0).json();
    assert_eq!(beside, other("alone"));
    let status = scratch.stdfuzz("status --json --out first").exits(0).json();
    assert_eq!(
        (&status["state"], &status["stats"]["execs"]),
        (&"finished".into(), &summary["stats"]["execs"])
    );
}

#[test]
fn a_full_disk_stops_it_with_nothing_damaged() {
    let scratch = Scratch::new();
    let script = format!(
        "mkdir out && mount -t tmpfs -o size=256k none out || exit 99
         {STDFUZZ} fuzz zip --time 5m --jobs 2 --out out --python {}; status=$?
         cp -a out copy; exit $status",
        *PYTHON
    );
    let output = scratch.command("unshare").args(["-Urm", "sh", "-c", &script]).output();
    let Some(run) = output.ok().map(Run::from).filter(|run| ![1, 99].contains(&run.code)) else {
        skip("a file system of its own needs user namespaces");
    };
    let run = run.exits(3);
    assert!(
        run.stderr.contains("The disk is full") && run.stdout.contains("executions"),
        "{run:?}"
    );
    let resumed = scratch.stdfuzz("fuzz zip --runs 100 --jobs 1 --out copy").exits(0);
    assert!(!resumed.stderr.contains("warning"), "{}", resumed.stderr);
}

#[test]
fn max_disk_bounds_what_is_stored_and_all_of_it_is_private() {
    let scratch = Scratch::new();
    let run =
        scratch.stdfuzz("fuzz zip --runs 1200 --jobs 1 --seed 1 --max-disk 1M --out out --json");
    assert!(run.json()["notices"].to_string().contains("--max-disk") && !run.findings().is_empty());
    let files = walkdir::WalkDir::new(scratch.path("out")).min_depth(1).into_iter();
    let files: Vec<_> = files.map(|it| it.unwrap().metadata().unwrap()).collect();
    assert!(files.iter().map(std::os::unix::fs::MetadataExt::blocks).sum::<u64>() * 512 <= 1 << 20);
    assert!(files.iter().all(|it| it.permissions().mode().trailing_zeros() >= 6));
}

#[test]
fn a_damaged_corpus_file_is_set_aside_and_a_newer_one_is_left() {
    let scratch = Scratch::new();
    let damaged = scratch.write("corpus/zlib/damaged", "stdfuzz-case 1\n\u{1}");
    let newer = scratch.write("corpus/zlib/newer", "stdfuzz-case 99\n");
    let run = scratch.stdfuzz("fuzz zlib --runs 50 --jobs 2").exits(0);
    assert!(
        run.stderr.contains("is set aside") && run.stderr.contains("upgrade stdfuzz"),
        "{run:?}"
    );
    assert!(
        !damaged.exists() && scratch.path("corpus/damaged/zlib/damaged").exists() && newer.exists()
    );
}

#[test]
fn too_little_memory_is_refused_and_a_tight_bound_ends_idle_workers() {
    let scratch = Scratch::new();
    assert!(
        scratch.stdfuzz("fuzz --memory 600M --jobs 2").exits(2).stderr.contains("need 1.0 GiB")
    );
    let campaign = Campaign::start(&scratch, "resource protocol document --jobs 1 --memory 512M");
    eventually(|| scratch.path("corpus/toml").exists());
    // By now each of these 15 formats has started CPython and a reference.
    assert!(descendants(campaign.id()).len() < 2 * 15 - 2);
}
