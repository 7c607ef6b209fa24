//! `stdfuzz init` writes a target that reads its input.

use serde_json::json;

use crate::common::{PYTHON, Scratch};
use crate::other_code::environment;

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
