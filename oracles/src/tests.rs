//! Each oracle on observations that are made up. No Python runs here.

use stdfuzz_case::{
    Action, Breach, Call, Change, ChangeKind, Effect, Ending, Entry, Exception, Manifest, Node,
    NodeKind, Observation, Operation, Promise, Sent, Value, Window,
};

use crate::{Oracle, Trial, Verdict};

#[derive(Default)]
struct Run {
    /// Five bytes, if there is none.
    input: Option<Vec<u8>>,
    entry: Entry,
    manifest: Manifest,
    python: Observation,
    reference: Option<Observation>,
    read_back: Option<Observation>,
    twin: Option<Observation>,
}

impl Run {
    fn of(python: Observation) -> Self {
        Self { python, ..Self::default() }
    }

    fn against(python: Observation, reference: Observation) -> Self {
        Self { reference: Some(reference), ..Self::of(python) }
    }

    fn extracting(nodes: Vec<Node>) -> Self {
        let mut run = Self::default();
        (run.entry.has_destination, run.python.tree.nodes) = (true, nodes);
        run
    }

    fn verdicts(&self, oracle: Oracle) -> Vec<Verdict> {
        let call = Call::new("read");
        let trial = Trial {
            family: "own",
            manifest: &self.manifest,
            outline: &stdfuzz_case::Outline::default(),
            entry: &self.entry,
            call: &call,
            input: self.input.as_deref().unwrap_or(b"input"),
            window: Window::default(),
            weight: 5,
            python: &self.python,
            reference: self.reference.as_ref(),
            read_back: self.read_back.as_ref(),
            twin: self.twin.as_ref().map(|it| (&call, it)),
        };
        crate::judge(&trial).into_iter().filter(|it| it.0 == oracle).map(|it| it.1).collect()
    }

    fn says(&self, oracle: Oracle) -> String {
        let word = |verdict| match verdict {
            Verdict::Agree => "agree".into(),
            Verdict::NotComparable(_) => "not comparable".into(),
            Verdict::NotExamined(_) => "not examined".into(),
            Verdict::Known(known) => known.name.into(),
            Verdict::Hit(hit) => hit.symptom.to_string(),
        };
        self.verdicts(oracle).into_iter().map(word).collect::<Vec<String>>().join(", ")
    }
}

fn returned(value: Value) -> Observation {
    Observation { value, ..Observation::default() }
}

fn raised(documented: bool) -> Observation {
    Observation::ended(Ending::Raised(Exception { documented, ..Exception::refusal("no") }))
}

fn listing(name: &str, mode: u8) -> Observation {
    let member = Value::record([("mode", mode.into()), ("name", Value::text(name))]);
    returned(Value::record([("members", Value::list([member]))]))
}

fn node(kind: NodeKind, mode: u32) -> Node {
    Node { parent: None, name: "a".into(), kind, mode, ..Node::default() }
}

fn link(target: &str) -> Node {
    node(NodeKind::Symlink { target: target.into() }, 0o777)
}

fn file(mode: u32) -> Node {
    node(NodeKind::File { size: 1, crc: Some(1) }, mode)
}

fn effect(operation: Operation, path: &str) -> Action {
    Action::Effect(Effect {
        operation,
        path: path.into(),
        source: "".into(),
        follows_source: false,
        succeeded: true,
        stopped: false,
        disturbed: Vec::new(),
        chain: Vec::new(),
        branches: 0,
    })
}

fn event(name: &str, path: &str, is_refused: bool) -> Action {
    Action::Event { name: name.into(), paths: vec![path.into()], is_refused }
}

#[test]
fn each_pair_of_endings_has_its_verdict() {
    let one = || returned(1u8.into());
    for (python, reference, expected) in vec![
        (one(), one(), "agree"),
        (raised(true), raised(true), "agree"),
        (raised(true), raised(false), "not examined"),
        (returned(Value::map(Vec::new())), listing("a", 1), "not examined"),
        (one(), returned(2u8.into()), "different-listing"),
        (raised(true), one(), "cpython-refuses"),
        (one(), raised(true), "reference-refuses"),
        (raised(false), one(), "not comparable"),
        (one(), Observation::ended(Ending::Unresponsive), "not comparable"),
        (Observation::ended(Ending::Unresponsive), one(), "not comparable"),
        (returned(Value::Unexamined("why".into())), one(), "not examined"),
    ] {
        assert_eq!(Run::against(python, reference).says(Oracle::Differential), expected);
    }
}

#[test]
fn a_hit_names_its_path_and_its_kind_holds_no_index() {
    let verdicts = Run::against(listing("a", 1), listing("b", 1)).verdicts(Oracle::Differential);
    let hit = verdicts[0].hit().unwrap();
    assert_eq!(
        [&hit.observed, &hit.kind],
        ["members[0].name", "different text at members[*].name"]
    );
}

#[test]
fn one_wrong_part_has_one_kind_whatever_the_input_puts_it_in() {
    let kind = |make: &dyn Fn(u8) -> Value| {
        let [ours, theirs] = [1, 2].map(|it| Observation { value: make(it), ..Default::default() });
        Run::against(ours, theirs).verdicts(Oracle::Differential)[0].hit().unwrap().kind.clone()
    };
    let map = |key: &str, value| Value::map(vec![(key.to_owned().into(), value)]);
    let date = |it: u8| map("day", it.into());
    assert_eq!(kind(&date), "a different integer at day");
    assert_eq!(kind(&|it| Value::list([map("input", date(it))])), kind(&date));
    assert_eq!(kind(&|it| map(&format!("<{it}>"), Value::None)), kind(&|it| it.into()));
    assert_eq!(kind(&|it| Value::list(vec![Value::None; it.into()])), "an item is missing");
}

#[test]
fn a_minor_field_is_an_attribute_and_hides_no_other_difference() {
    for (name, expected) in [("a", "different-attribute"), ("b", "different-listing")] {
        let mut run = Run::against(listing("a", 1), listing(name, 2));
        run.manifest.minor = vec!["mode".into()];
        assert_eq!(run.says(Oracle::Differential), expected);
    }
}

#[test]
fn a_known_difference_needs_its_reference_its_path_and_its_condition() {
    for (reference, name, mode, expected) in [
        ("tar", "a/", 1, "tar-trailing-slash"),
        ("zip", "a/", 1, "different-listing"),
        ("tar", "b/", 1, "different-listing"),
        ("tar", "a/", 2, "different-listing"),
    ] {
        let mut run = Run::against(listing("a", 1), listing(name, mode));
        run.entry.reference = Some(reference.into());
        assert_eq!(run.says(Oracle::Differential), expected, "{reference} {name} {mode}");
    }
}

#[test]
fn the_trees_that_two_readers_leave_are_compared() {
    for (theirs, expected) in
        [(file(0o600), "agree"), (node(NodeKind::Directory, 0o755), "different-tree")]
    {
        let mut run = Run::extracting(vec![file(0o644)]);
        run.reference = Some(Run::extracting(vec![theirs]).python);
        assert_eq!(run.says(Oracle::Differential), expected);
    }
}

#[test]
fn a_call_gives_what_its_plainer_twin_gives() {
    for (python, twin, expected) in [
        (listing("a", 1), listing("a", 1), "agree"),
        (listing("a", 1), listing("b", 1), "self-disagreement"),
        (raised(true), listing("a", 1), "self-refusal"),
        (listing("a", 1), raised(true), "not comparable"),
        (
            Run::extracting(vec![file(0o600)]).python,
            Run::extracting(vec![file(0o644)]).python,
            "self-disagreement",
        ),
    ] {
        let run = Run { twin: Some(twin), ..Run::of(python) };
        assert_eq!(run.says(Oracle::Differential), expected);
    }
}

#[test]
fn what_differs_after_an_undocumented_exception_is_left_to_the_crash_oracle() {
    for (documented, expected) in [(false, "not comparable"), (true, "self-disagreement")] {
        let error = Value::Refused(Exception { documented, ..Exception::refusal("no") }.into());
        let [python, twin] = [[error, 1u8.into()], [0u8.into(), 2u8.into()]].map(Value::list);
        let run = Run { twin: Some(returned(twin)), ..Run::of(returned(python)) };
        assert_eq!(run.says(Oracle::Differential), expected);
    }
}

#[test]
fn an_extraction_is_held_to_the_promises_that_it_made() {
    let all = [Promise::InwardLinks, Promise::NoSpecialFiles, Promise::SafeModes];
    for (left, promises, expected) in [
        (link("b"), &all[..], "agree"),
        (link(".."), &all, "outward-link"),
        (link(".."), &all[1..], "agree"),
        (node(NodeKind::Special, 0o600), &all, "special-file"),
        (file(0o664), &all, "unsafe-mode"),
        (file(0o664), &all[..2], "agree"),
        (link("b"), &[Promise::NoSymlinks], "refused-extracted"),
    ] {
        let mut run = Run::extracting(vec![left]);
        run.python.notes.promises = Some(promises.into());
        assert_eq!(run.says(Oracle::Boundary), expected, "{promises:?}");
    }
}

#[test]
fn a_change_outside_is_a_hit_with_or_without_a_destination() {
    for (has_destination, kind, expected) in [
        (true, ChangeKind::Created, "created-outside"),
        (true, ChangeKind::Mtime, "attributes-outside"),
        (false, ChangeKind::Content, "changed-outside"),
    ] {
        let mut run = Run::default();
        run.entry.has_destination = has_destination;
        run.python.changes.push(Change { path: "/canary".into(), kind });
        assert_eq!(run.says(Oracle::Boundary), expected);
    }
}

#[test]
fn a_call_that_did_not_end_is_clean_for_no_oracle_that_needs_its_end() {
    let mut run = Run::extracting(Vec::new());
    run.python.ending = Ending::Unresponsive;
    let said = [Oracle::Boundary, Oracle::Audit, Oracle::Resource].map(|it| run.says(it));
    assert_eq!(said, ["not comparable", "not comparable", "hang"]);
}

#[test]
fn each_effect_needs_an_event_that_names_it_and_allows_it() {
    let made = || effect(Operation::Mkdir, "a");
    for (trace, expected) in [
        (vec![event("os.mkdir", "a", false), made()], "agree"),
        (vec![made()], "silent-effect"),
        (vec![event("os.mkdir", "a", false), made(), made()], "silent-effect"),
        (vec![event("os.mkdir", "b", false), made()], "misnamed-effect"),
        (vec![event("os.mkdir", "a", true), made()], "refused-effect"),
    ] {
        let run = Run::of(Observation { trace, ..Observation::default() });
        assert_eq!(run.says(Oracle::Audit), expected);
    }
}

#[test]
fn code_is_read_through_its_hook() {
    for (path, is_hooked, expected) in
        [("a.pyc", false, "code-bypasses-hook"), ("a.pyc", true, "agree"), ("a", false, "agree")]
    {
        let mut run = Run::default();
        run.manifest.code = vec![("*.pyc".into(), "bytecode".into())];
        run.python.trace.extend(is_hooked.then(|| Action::OpenedCode { path: path.into() }));
        run.python.trace.extend([event("open", path, false), effect(Operation::Read, path)]);
        assert_eq!(run.says(Oracle::Audit), expected);
    }
}

#[test]
fn costs_are_set_against_the_input_and_what_was_asked_for() {
    for (steps, peak, asked, expected) in [
        (1000, 1 << 20, 0, "agree"),
        (1 << 20, 1 << 20, 0, "superlinear"),
        (1000, 1 << 25, 0, "out-of-memory"),
        (1000, 1 << 25, 1 << 24, "agree"),
    ] {
        let mut run = Run::default();
        (run.python.steps, run.python.usage.peak, run.python.usage.asked) = (steps, peak, asked);
        assert_eq!(run.says(Oracle::Resource), expected);
    }
}

#[test]
fn a_hundred_copies_of_a_long_input_are_in_proportion() {
    for (copies, expected) in [(100, "agree"), (300, "out-of-memory")] {
        let mut run = Run { input: Some(vec![b'a'; 1 << 18]), ..Run::default() };
        run.python.usage.peak = copies << 18;
        assert_eq!(run.says(Oracle::Resource), expected);
        run.python.ending = Ending::OutOfMemory { chain: Vec::new() };
        assert_eq!(run.says(Oracle::Resource), "out-of-memory");
    }
}

#[test]
fn a_request_of_the_largest_size_is_judged_like_any_other() {
    let mut run = Run::default();
    let usage = &mut run.python.usage;
    [usage.peak, usage.largest_request, usage.largest_read, usage.asked] = [u64::MAX; 4];
    assert_eq!(run.says(Oracle::Resource), "out-of-memory");
    assert!(crate::memory::is_near(&run.python, u64::MAX));
}

#[test]
fn a_breach_goes_to_the_oracle_of_its_symptom() {
    let mut run = Run::default();
    let (cause, detail) = (String::new(), String::new());
    let breach = Breach { symptom: "overlap".into(), cause, detail, is_mild: false };
    run.python.notes.breaches.push(breach);
    assert_eq!([Oracle::Resource, Oracle::Boundary].map(|it| run.says(it)), ["overlap", ""]);
}

#[test]
fn a_death_or_an_undocumented_exception_is_a_hit_at_any_depth() {
    let died = || Observation::ended(Ending::Died { how: "SIGSEGV".into(), stderr: String::new() });
    let within = returned(Value::list([Value::Refused(Exception::default().into())]));
    for (python, reference, expected) in [
        (raised(true), raised(true), "agree"),
        (raised(false), raised(true), "undocumented-exception"),
        (within, raised(true), "undocumented-exception"),
        (died(), raised(true), "interpreter-died"),
        (raised(true), died(), "reference-fault"),
    ] {
        assert_eq!(Run::against(python, reference).says(Oracle::Crash), expected);
    }
}

#[test]
fn an_output_is_named_only_if_another_of_its_setter_is_right() {
    let fields = |it: &[&str]| Value::list(it.iter().map(Value::text));
    for (other, expected) in [(&["a", "b"][..], "by set"), (&["a"], "by set, then one")] {
        let mut run = Run::of(returned(Value::map(vec![("set".into(), Value::None)])));
        run.python.notes.sent.extend(["set, then one", "set, then other"].map(|route| {
            let (syntax, data, usual) = Default::default();
            Sent { route: route.into(), syntax, data, usual, is_raw: false }
        }));
        let read = |it| Value::list([fields(it), fields(&["a"]), Value::Flag(false)]);
        run.read_back = Some(returned(Value::list([&["a", "b"][..], other].map(read))));
        let verdicts = run.verdicts(Oracle::Validation);
        assert!(verdicts[0].hit().unwrap().kind.ends_with(expected));
    }
}

#[test]
fn what_is_sent_parses_back_and_routes_refuse_alike() {
    let fields = |it: &[&str]| Value::list(it.iter().map(Value::text));
    for (other_route, read_as, expected) in [
        (Value::None, fields(&["a: input"]), "agree"),
        (Value::None, fields(&["a: in", "put"]), "injection"),
        (Value::None, Value::refused("no"), "malformed-output"),
        (Value::refused("no"), fields(&["a: input"]), "route-mismatch"),
        (Value::refused("no"), fields(&["a: in", "put"]), "route-gap"),
    ] {
        let routes = vec![("one".into(), Value::None), ("other".into(), other_route)];
        let mut run = Run::of(returned(Value::map(routes)));
        let (route, syntax, data, usual) = ("one".into(), "any".into(), "".into(), "".into());
        run.python.notes.sent.push(Sent { route, syntax, data, usual, is_raw: false });
        let read_back = Value::list([read_as, fields(&["a: plain"]), Value::Flag(false)]);
        run.read_back = Some(returned(Value::list([read_back])));
        assert_eq!(run.says(Oracle::Validation), expected);
    }
}
