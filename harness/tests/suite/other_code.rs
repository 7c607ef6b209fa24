//! Other people's code: installed packages, `init`, harnesses for Atheris, and the jail around them.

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
fn environment(scratch: &Scratch) -> String {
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
fn init_writes_a_target_that_finds_a_fault_in_an_installed_package() {
    let scratch = Scratch::new();
    let python = environment(&scratch);
    let init = format!("init pairs:parse --python {python} --json");
    assert_eq!(scratch.stdfuzz(&init).exits(0).json()["path"], "fuzz_pairs_parse.py");
    assert!(scratch.stdfuzz(&init).exits(2).stderr.contains("exists"));
    let missing = scratch.stdfuzz(&format!("init pairs:read --python {python}")).exits(2);
    assert!(missing.stderr.contains("has no attribute 'read'"), "{missing:?}");

    let run =
        scratch.search_until(&format!("fuzz fuzz_pairs_parse.py --python {python}"), &["ZeroDiv"]);
    let finding = &run.only_finding();
    assert_eq!(finding["class"], "hardening");
    assert_eq!(finding["where"][0]["file"], "pairs/core.py");
    assert!(!scratch.path("ran").exists());
    scratch.reproduce(&python, finding, None).exits(1);

    let package = json!({"name": "py-pairs", "version": "1.2", "url": "https://pairs.test"});
    assert_eq!((&finding["package"], &finding["blame"]["party"]), (&package, &json!("package")));
    let report = scratch.path(finding["path"].as_str().unwrap()).join("report.md");
    let told = scratch.stdfuzz(&format!("triage {}", finding["id"].as_str().unwrap())).stdout;
    assert!(told.contains("for the maintainers of py-pairs"), "{told}");
    for text in [told, std::fs::read_to_string(report).unwrap()] {
        assert!(text.contains("in py-pairs 1.2") && text.contains("https://pairs.test"), "{text}");
    }
}

#[test]
fn init_finds_the_method_by_which_a_class_reads() {
    let scratch = Scratch::new();
    let shapes = "
class Lazy:
    def __init__(self, file):
        self.file = file
    def read_nothing(self):
        pass
    def load(self):
        head = self.file.read(1) + b''
        return 1 // (head != b'z')
class Lexer:
    def tokens(self, text):
        yield 1 // (not text.startswith('z'))
class Later:
    async def parse(self, text):
        return 1 // (not text.startswith('z'))
class Fed:
    def feed(self, text):
        self.count = 1 // (not text.startswith('z'))
";
    scratch.write("shapes.py", shapes);
    scratch.write("input", "z");
    for (name, call) in [
        ("Lazy", "shapes.Lazy(io.BytesIO(data)).load()"),
        ("Lazy.load", "shapes.Lazy(io.BytesIO(data)).load()"),
        ("Lexer", "shapes.Lexer().tokens(text)"),
        ("Later", "shapes.Later().parse(text)"),
        ("Fed", "it.feed(text)"),
        ("Fed.feed", "it.feed(text)"),
    ] {
        scratch.stdfuzz(&format!("init shapes:{name} t.py --python {}", *PYTHON)).exits(0);
        let text = std::fs::read_to_string(scratch.path("t.py")).unwrap();
        assert!(text.contains(call), "{text}");
        scratch.stdfuzz("replay input --target t.py --json").finding("ZeroDivisionError");
        std::fs::remove_file(scratch.path("t.py")).unwrap();
    }
}

#[test]
fn init_allows_the_refusals_of_a_function_and_none_of_its_faults() {
    let scratch = Scratch::new();
    let errors =
        "class Base(Exception): pass\nclass Bad(Base): pass\nclass _Inner(Exception): pass\n";
    scratch.write("tool/errors.py", errors);
    let tool = "\
import json
from . import errors
class Exported(Exception): pass
class Careful(Warning): pass
def own(text: 'str | bytes'):
    if text == 'a b':
        raise errors.Bad
    return {'1': 1}[text]
def borrowed(data: bytes):
    return json.JSONDecoder().decode(data.decode('ascii'))
def plain(text):
    return int(text)
def strict(data):
    raise errors.Bad(data + b'')
";
    scratch.write("tool/__init__.py", format!("{tool}from . import cli"));
    scratch.write("tool/cli.py", "from .errors import Base");
    scratch.write("lenient.py", "def parse(text): return text");
    scratch.stdfuzz(&format!("init lenient:parse any.py --python {}", *PYTHON)).exits(0);
    assert!(std::fs::read_to_string(scratch.path("any.py")).unwrap().contains("\nRAISES = ()\n"));
    for (function, model, raises) in [
        ("own", "text", "tool.Exported, tool.errors.Base"),
        ("borrowed", "bytes", "json.JSONDecodeError, tool.Exported, tool.errors.Base"),
        ("strict", "bytes", "tool.Exported, tool.errors.Base"),
        ("plain", "text", "ValueError, tool.Exported, tool.errors.Base"),
    ] {
        scratch.stdfuzz(&format!("init tool:{function} --python {}", *PYTHON)).exits(0);
        let file = scratch.path(&format!("fuzz_tool_{function}.py"));
        let text = std::fs::read_to_string(file).unwrap();
        assert!(text.contains(&format!("\nINPUT = \"{model}\"\n")), "{text}");
        assert!(text.contains(&format!("\nRAISES = ({raises})\n")), "{text}");
    }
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
fn init_knows_an_extractor_and_the_archives_that_it_takes() {
    let scratch = Scratch::new();
    let unpack = "import zipfile\ndef unpack(archive, dest):\n    zipfile.ZipFile(archive).extractall(dest)\n";
    scratch.write("tool.py", unpack);
    scratch.stdfuzz(&format!("init tool:unpack target.py --python {}", *PYTHON)).exits(0);
    let text = std::fs::read_to_string(scratch.path("target.py")).unwrap();
    assert!(text.contains("INPUT = \"zip\"") && text.contains("def extract_unpack("), "{text}");
    scratch.stdfuzz("doctor target.py").exits(0);
}

#[test]
fn init_serves_a_module_of_the_standard_library_too() {
    let scratch = Scratch::new();
    scratch.stdfuzz(&format!("init gettext:GNUTranslations a.py --python {}", *PYTHON)).exits(0);
    let text = std::fs::read_to_string(scratch.path("a.py")).unwrap();
    assert!(text.contains("(io.BytesIO(data))") && text.contains("RAISES = (OSError,"), "{text}");
    // It makes a file of any text that it gets for a name.
    scratch.stdfuzz(&format!("init mailbox:mbox m.py --python {}", *PYTHON)).exits(0);
    assert!(std::fs::read_to_string(scratch.path("m.py")).unwrap().contains("mbox(str(path))"));
    // Other targets import this one for their own plumbing.
    scratch.stdfuzz(&format!("init re:compile b.py --python {}", *PYTHON)).exits(0);
    let run = scratch.stdfuzz("fuzz b.py --runs 300 --jobs 1 --seed 1 --json").exits(0);
    assert!(run.json()["stats"]["edges"].as_u64() > Some(50), "{}", run.stdout);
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

#[test]
fn init_takes_seeds_from_a_writer_beside_the_reader_unless_a_model_fits() {
    let scratch = Scratch::new();
    let written = |function: &str| {
        scratch.stdfuzz(&format!("init {function} {function}.py --python {}", *PYTHON)).exits(0);
        std::fs::read_to_string(scratch.path(&format!("{function}.py"))).unwrap()
    };
    scratch.write(
        "framed.py",
        "def pack(it): return b'\\xfe' + it\ndef unpack(it): return {254: it}[it[0]]\n",
    );
    assert!(written("framed:unpack").contains(r"b'\xfea b',"));
    assert!(written("plistlib:loads").contains("INPUT = \"plist\""));
}

#[test]
fn init_takes_seeds_from_the_documentation_and_adds_a_round_trip_that_holds() {
    let scratch = Scratch::new();
    let module = r#"
def load(text):
    """
    >>> load("CARD 12")
    >>> load("CARD 34")
    >>> load("no card")
    """
    word, number = text.split(" ")
    if word != "CARD":
        raise ValueError
    number = int(number)
    return [number]
def dump(it):
    [number] = it
    return f"CARD {number + SHIFT}"
"#;
    for (shift, has_round_trip) in [("0", true), ("1", false)] {
        scratch.write("cards.py", module.replace("SHIFT", shift));
        scratch.stdfuzz(&format!("init cards:load t{shift}.py --python {}", *PYTHON)).exits(0);
        let text = std::fs::read_to_string(scratch.path(&format!("t{shift}.py"))).unwrap();
        assert!(text.contains("SEEDS = [\n    'CARD 12',\n]"), "{text}");
        assert_eq!(text.contains("fuzz_load(cards.dump(fuzz_load(text)))"), has_round_trip);
        scratch.stdfuzz(&format!("doctor t{shift}.py")).exits(0);
    }
}

#[test]
fn a_function_that_does_not_read_its_input_is_not_passed_in_silence() {
    let scratch = Scratch::new();
    let module = "\
import contextlib
@contextlib.contextmanager
def opened(text):
    yield int(text)
def install(source, dest, options): pass
def render(text, scope): return scope['name']
";
    scratch.write("lazy.py", module);
    let init = |name| scratch.stdfuzz(&format!("init lazy:{name} {name}.py --python {}", *PYTHON));
    assert!(init("install").exits(2).stderr.contains("it needs source, dest, options"));
    assert!(init("render").exits(2).stderr.contains("it needs text, scope"));
    init("opened").exits(0);
    let text = std::fs::read_to_string(scratch.path("opened.py")).unwrap();
    assert!(
        text.contains("with lazy.opened(text) as") && text.contains("[\n    '1',\n]"),
        "{text}"
    );

    scratch.write("idle.py", "import lazy\ndef fuzz_it(data):\n    lazy.opened(data)\n");
    let run = scratch.stdfuzz("fuzz idle.py --runs 2500 --jobs 1 --json").exits(0);
    assert!(run.json()["notices"].to_string().contains("all the inputs of idle took"), "{run:?}");
}

#[test]
fn init_goes_by_the_signature_and_by_what_is_raised_on_purpose_where_nothing_is_accepted() {
    let scratch = Scratch::new();
    let module = "\
Failure = Exception
def unpack(archive, dest):
    open(archive, 'rb').close()
    raise EOFError
def song(name):
    open(name, 'rb').close()
    try:
        int(name)
    except ValueError:
        raise OSError('no header')
";
    scratch.write("strict.py", module);
    for (name, call, raises) in [
        ("unpack", "strict.unpack(str(archive), str(dest))", "EOFError"),
        ("song", "strict.song(str(path))", "OSError"),
    ] {
        scratch.stdfuzz(&format!("init strict:{name} {name}.py --python {}", *PYTHON)).exits(0);
        let text = std::fs::read_to_string(scratch.path(&format!("{name}.py"))).unwrap();
        assert!(text.contains(call) && text.contains(&format!("RAISES = ({raises},)")), "{text}");
    }
}

#[test]
fn init_copes_with_escapes_in_prose_a_mixed_in_error_and_a_writer_of_another_type() {
    let scratch = Scratch::new();
    let module = r"
class Located: pass
class _Error(Located, ValueError): pass
def loads(data: bytes):
    r'''It's one of ESCAPES'''
    if not data.startswith(b'a'):
        raise _Error
    return data.decode().split(' ')
def dumps(it):
    return ' '.join(it)
";
    scratch.write("words.py", module.replace("ESCAPES", &r"\a ".repeat(60)));
    scratch.stdfuzz(&format!("init words:loads made.py --python {}", *PYTHON)).exits(0);
    let text = std::fs::read_to_string(scratch.path("made.py")).unwrap();
    assert!(text.contains("RAISES = (words._Error,)") && !text.contains("round_trip"), "{text}");
}
