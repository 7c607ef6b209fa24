//! Other people's code: installed packages, harnesses for Atheris, and the jail around them.

use std::io::ErrorKind;
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};

use serde_json::json;

use crate::common::{PYTHON, Scratch, ask, run_with_sources};
use crate::jail::available_jails;

const PACKAGE: &str = "\
class Error(Exception):
    pass


def parse(text):
    if not isinstance(text, str) or '=' not in text:
        raise Error(text)
    return 1 // ('z' not in text)
";

/// A virtual environment with `pairs` installed, and `linked` behind a `.pth` file.
pub fn environment(scratch: &Scratch) -> String {
    scratch.shell(&format!("{} -m venv --without-pip env", *PYTHON)).exits(0);
    let python = scratch.path("env/bin/python").to_str().unwrap().to_owned();
    let site = ask(&python, "import site; print(site.getsitepackages()[0])");
    scratch.write(&format!("{site}/pairs/__init__.py"), "import linked\nfrom .core import *\n");
    scratch.write(&format!("{site}/pairs/core.py"), PACKAGE);
    scratch.write(&format!("{site}/py_pairs-1.2.dist-info/RECORD"), "pairs/core.py,,\n");
    let metadata = "Name: py-pairs\nVersion: 1.2\nProject-URL: Source, https://pairs.test\n";
    scratch.write(&format!("{site}/py_pairs-1.2.dist-info/METADATA"), metadata);
    let at_home = "import pathlib\nCACHE = pathlib.Path.home() / '.cache'\n";
    let source = scratch.write("source/linked.py", at_home).with_file_name("");
    let never = format!("import os; os.mkdir({:?})", scratch.path("ran").to_str().unwrap());
    scratch.write(&format!("{site}/linked.pth"), format!("{}\n", source.display()));
    scratch.write(&format!("{site}/other.pth"), never);
    python
}

#[test]
fn a_number_that_is_compared_with_a_character_becomes_a_word_that_a_provider_reads_too() {
    let script = "\
import atheris, stdfuzz_tokens
def is_omega(it): return ord(it) == 0x3A9
def is_large(it): return it > 0x3A3
words, _ = stdfuzz_tokens.harvest(['__main__:is_omega,is_large'])
wide = atheris.FuzzedDataProvider(stdfuzz_tokens.for_a_provider(words)[-1]).ConsumeUnicode(9)
print(ascii([*map(bytes.decode, words), wide]))";
    assert_eq!(run_with_sources("worker/python", script).stdout, b"['\\u03a9', '\\u03a9']\n");
}

#[test]
fn a_title_and_an_effect_have_no_backslash_before_a_quote() {
    let scratch = Scratch::new();
    let breach = r#"sys.audit("stdfuzz.breach", "oversized-output", 'by it["a"]', 'it is "b"')"#;
    let body = format!("    if data == b'z':\n        {breach}\n");
    scratch.write("quotes.py", format!("import sys\nSEEDS = ['a']\ndef fuzz_it(data):\n{body}"));
    scratch.write("input", "z");
    let finding = scratch.stdfuzz("replay input --target quotes.py --json").finding(r#"it["a"]"#);
    assert_eq!(finding["effect"], r#"it is "b""#);
}

#[test]
fn a_harness_for_atheris_runs_unchanged_and_its_reproducer_needs_no_atheris() {
    let scratch = Scratch::new();
    scratch.write("pairs.py", PACKAGE);
    let harness = "\
import sys
import atheris

with atheris.instrument_imports():
    import pairs

def fuzz_helper(provider):
    return provider.ConsumeUnicodeNoSurrogates(20)

@atheris.instrument_func
def one_input(data):
    try:
        pairs.parse(fuzz_helper(atheris.FuzzedDataProvider(data)))
    except pairs.Error:
        pass

atheris.Setup(sys.argv, one_input)
atheris.Fuzz()
";
    scratch.write("harness.py", harness);
    scratch.write("corpus-file", b"\x01a=z");
    let run = scratch.stdfuzz("minimize corpus-file --target harness.py --json").exits(0);
    let finding = run.finding("ZeroDivisionError, in parse");
    assert_eq!(finding["class"], "hardening");
    assert_eq!(
        (&finding["package"], &finding["blame"]["party"]),
        (&json!(null), &json!("package"))
    );
    scratch.reproduce(&PYTHON, &finding, None).exits(1);

    scratch.write("plain.py", "def FuzzerRunOne(data):\n    assert b'z' not in data\n");
    scratch.stdfuzz("replay corpus-file --target plain.py --fail-on hardening").exits(1);
}

/// The values are those that Atheris 3.1.0 gives.
#[test]
fn the_data_provider_reads_what_that_of_atheris_reads() {
    let script = r"
import atheris
it = atheris.FuzzedDataProvider(bytes(range(200, 256)))
print(ascii([it.ConsumeIntInRange(-5, 70000), it.ConsumeUnicode(2), it.ConsumeInt(3), it.ConsumeBool(),
    it.ConsumeUnicodeNoSurrogates(2), it.PickValueInList([1, 2, 3]), it.ConsumeFloat(),
    it.ConsumeIntInRange(0, 2**70), it.ConsumeProbability(), it.ConsumeBytes(99), it.ConsumeUInt(1)]))";
    let output = run_with_sources("worker/python", script);
    assert_eq!(
        String::from_utf8(output.stdout).unwrap().trim(),
        r"[45518, '\U000bcac9\U000fcecd', -2895151, False, 'VW', 1, 1.5861721786942021e+308, 1178999853228021310435, 0.9450826605151864, b'\xf2\xf3\xf4\xf5\xf6\xf7\xf8\xf9\xfa\xfb', 0]"
    );
}

#[test]
fn a_hit_that_does_not_replay_is_not_confirmed() {
    let scratch = Scratch::new();
    let target = "\
SEEDS, seen = ['a'], []
def fuzz_it(data):
    if data == b'z' and not seen:
        seen.append(data)
        raise KeyError
";
    scratch.write("once.py", target);
    scratch.write("input", "z");
    let finding = scratch.stdfuzz("replay input --target once.py --json").finding("KeyError");
    assert_eq!(finding["class"], "unconfirmed");
    assert!(finding["unconfirmed_because"].as_str().unwrap().starts_with("repeat"), "{finding}");
}

#[test]
fn in_each_jail_a_target_starts_signals_and_reaches_nothing() {
    let scratch = Scratch::new();
    let name = format!("stdfuzz-test-{}", std::process::id());
    let listener =
        UnixDatagram::bind_addr(&SocketAddr::from_abstract_name(&name).unwrap()).unwrap();
    listener.set_nonblocking(true).unwrap();
    let pair = "socket.socketpair(type=socket.SOCK_DGRAM)[0]";
    let attempts = [
        "[os.fork() for _ in range(2)]".to_owned(),
        "threading.Thread().start()".into(),
        "os.kill(os.getppid(), 9)".into(),
        "fcntl.fcntl(0, fcntl.F_SETOWN, os.getppid())".into(),
        "os.setsid()".into(),
        "socket.socket(socket.AF_UNIX)".into(),
        format!("{pair}.sendto(b'x', '\\0{name}')"),
        format!("{pair}.connect('\\0{name}')"),
    ];
    let head = "import fcntl, os, socket, threading\ndef fuzz_it(data): pass\n";
    for jail in available_jails(&scratch) {
        let doctor = format!("doctor target.py --jail {jail}");
        for attempt in &attempts {
            scratch.write("target.py", format!("{head}{attempt}\n"));
            let said = scratch.stdfuzz(&doctor).exits(2).stderr;
            assert!(
                said.contains("target.py:3: ") && said.contains("the jail allows no"),
                "{said}"
            );
        }
        let mark = scratch.path("mark");
        scratch.write("target.py", format!("{head}open({:?}, 'w')\n", mark.to_str().unwrap()));
        assert!(scratch.stdfuzz(&doctor).exits(2).stderr.contains("target.py:3: "));
        assert!(!mark.exists());
    }
    assert_eq!(listener.recv(&mut [0]).unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn replay_allows_a_target_no_more_memory_than_the_search_does() {
    let scratch = Scratch::new();
    let source = "def fuzz_it(data):\n    bytearray(int.from_bytes(data[:4], 'big'))\n";
    scratch.write("sized.py", source);
    for size in [1_u32 << 27, u32::MAX] {
        scratch.write("input", size.to_be_bytes());
        let run = scratch.stdfuzz("replay input --target sized.py --json").exits(1);
        assert_eq!(run.finding("out of proportion")["class"], "security-candidate");
    }
}

#[test]
fn a_recursion_outside_the_tested_modules_is_placed_where_they_enter_it() {
    let scratch = Scratch::new();
    let source = "MODULES = ['target']\nscope = {}\n\
                  exec('def down(n): return n and down(n - 1)', scope)\n\
                  def enter(depth):\n    return scope['down'](depth)\n\
                  def fuzz_it(data):\n    enter(2000 * (b'z' in data))\n";
    scratch.write("deep.py", source);
    scratch.write("input", "z");
    let finding = scratch.stdfuzz("replay input --target deep.py --json").finding("RecursionError");
    assert_eq!(finding["where"][0]["function"], "enter", "{finding:#}");
    assert_eq!(finding["where_is_a_guess"], false);
}

#[test]
fn a_reproducer_that_forks_again_and_again_is_not_confirmed() {
    let scratch = Scratch::new();
    let body = "    for _ in range(4 * (b'z' in data)):\n        os.fork()\n";
    scratch.write("forks.py", format!("import os\nSEEDS = ['a']\ndef fuzz_it(data):\n{body}"));
    scratch.write("input", "z");
    let finding = scratch.stdfuzz("replay input --target forks.py --json").finding("OSError");
    assert_eq!(finding["class"], "unconfirmed");
    assert!(finding["effect"].as_str().unwrap().contains("the jail allows no"), "{finding}");
    assert!(
        finding["unconfirmed_because"].as_str().unwrap().contains("another process"),
        "{finding}"
    );
}

#[test]
fn an_exception_whose_message_outlasts_the_steps_kills_no_worker() {
    let scratch = Scratch::new();
    let target = "\
class Slow(Exception):
    def __str__(self):
        return str(sum(1 for _ in range(50000)))
SEEDS, RAISES = ['a', 'b'], Slow
def fuzz_it(data):
    if data == b'b':
        raise Slow
";
    let judged = target.replace("'b'], Slow", "'b'], ()")
        + "def is_documented(it):\n    return bool(sum(1 for _ in range(50000)))\n";
    for source in [target, &judged] {
        scratch.write("slow.py", source);
        let run = scratch.stdfuzz("fuzz slow.py --runs 10 --jobs 1 --json");
        assert!(run.exits(0).findings().is_empty());
    }
}

#[test]
fn a_packet_reader_is_compared_and_its_finding_becomes_a_test_for_a_console() {
    let scratch = Scratch::new();
    let reader = "def port(frame):\n    return int.from_bytes(frame[34:36], 'little')\n";
    scratch.write("reader.py", reader);
    let body = "    return {'length': len(data), 'sport': reader.port(data)}\n";
    scratch.write(
        "frames.py",
        format!("import reader\nREFERENCE = 'packet'\ndef fuzz_frame(data):\n{body}"),
    );
    let (ip, udp) = ("4500001c0000000040110000c0000201c0000202", "0400040100080000");
    scratch.write("input", hex::decode(format!("0200000000020200000000010800{ip}{udp}")).unwrap());
    let finding = scratch.stdfuzz("minimize input --target frames.py --json").finding("at sport");
    let report = format!("report --uts {} --target frames.py", finding["id"].as_str().unwrap());
    let path = scratch.stdfuzz(&report).exits(0).stdout;
    let run = || scratch.shell(&format!("tail -n +4 {} | {} -B -i", path.trim(), *PYTHON)).stderr;
    assert!(run().contains("AssertionError"));
    scratch.write("reader.py", reader.replace("little", "big"));
    assert!(!run().contains("Error"));
}
